package dev.bulkhead.policy.yaml;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The keys that one map takes, and those that it refuses with a reason of their own. */
public record AllowedKeys(List<String> valid, Map<String, String> refused) {
    public static AllowedKeys of(String... valid) {
        return new AllowedKeys(List.of(valid), Map.of());
    }

    public AllowedKeys and(String... more) {
        List<String> all = new ArrayList<>(valid);
        all.addAll(List.of(more));
        return new AllowedKeys(List.copyOf(all), refused);
    }

    public AllowedKeys refusing(String reason, String... keys) {
        Map<String, String> all = new HashMap<>(refused);
        for (String key : keys) {
            all.put(key, reason);
        }
        return new AllowedKeys(valid, Map.copyOf(all));
    }

    void check(List<String> map, String key, YamlNode value) {
        if (valid.contains(key)) {
            return;
        }
        String reason = refused.get(key);
        if (reason != null) {
            throw value.error(reason);
        }
        if (key.matches("[0-9]+")) {
            throw value.error("unknown key. Inside { } a comma ends a value, so write numbers without one: 1200, 0.05");
        }
        String hint = key.contains(":") ? " Put a space after the colon." : NearestWord.hint(key, valid);
        String choices = " Valid keys: " + String.join(", ", valid);
        throw value.error("unknown key." + hint + choices)
                .about(new DocumentException.UnknownKey(
                        map,
                        key,
                        advice -> value.error("unknown key here. " + advice
                                        + (NearestWord.isSlip(key, valid) ? hint : "") + choices)
                                .problem()));
    }
}
