package dev.bulkhead.runtime.audit;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Something that happened. The log gives it its time and its place in the chain.
 *
 * @param data text, numbers and flags, and lists and maps of those. A guest may have chosen any text in it
 */
public record Event(EventType type, Scope scope, Map<String, Object> data) {
    public Event(EventType type, Scope scope) {
        this(type, scope, Map.of());
    }

    /** Leaves the field out if there is no value. */
    public Event withAny(String field, Optional<?> value) {
        return value.isPresent() ? with(field, value.get()) : this;
    }

    public Event with(String field, Object value) {
        Map<String, Object> more = new LinkedHashMap<>(data);
        more.put(field, value);
        return new Event(type, scope, Collections.unmodifiableMap(more));
    }
}
