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
public record AuditEvent(EventType type, AuditScope scope, Map<String, Object> data) {
    public AuditEvent(EventType type, AuditScope scope) {
        this(type, scope, Map.of());
    }

    /** Leaves the field out if there is no value. */
    public AuditEvent withAny(String field, Optional<?> value) {
        return value.isPresent() ? with(field, value.get()) : this;
    }

    public AuditEvent with(String field, Object value) {
        Map<String, Object> more = new LinkedHashMap<>(data);
        more.put(field, value);
        return new AuditEvent(type, scope, Collections.unmodifiableMap(more));
    }
}
