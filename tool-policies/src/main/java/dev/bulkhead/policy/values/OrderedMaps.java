package dev.bulkhead.policy.values;

import java.util.LinkedHashMap;
import java.util.Map;

/** For JSON whose fields are to come in a fixed order. */
public final class OrderedMaps {
    private OrderedMaps() {}

    /** The keys alternate with their values. */
    public static Map<String, Object> of(Object... keysAndValues) {
        Map<String, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            map.put((String) keysAndValues[i], keysAndValues[i + 1]);
        }
        return map;
    }
}
