package dev.bulkhead.runtime.audit;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.fault.Fault;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A record as it is read back. Reading does not verify it, and a guest may have chosen any text in its data.
 *
 * @param type an {@link EventType#id()}, or {@code log.} and more for the log's own records
 * @param clipped the fields of the data that were cut short
 * @param line as stored: one JSON object in printable ASCII
 */
public record AuditRecord(
        long seq,
        Instant time,
        String type,
        AuditScope scope,
        Map<String, Object> data,
        List<String> clipped,
        String hash,
        String line) {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final TypeReference<Map<String, Object>> FIELDS = new TypeReference<>() {};

    /** Empty for a line that no writer could have made. */
    static Optional<AuditRecord> of(ChainedRecord link) {
        if (!isPrintable(link.text())) {
            return Optional.empty();
        }
        Map<String, Object> fields;
        try {
            fields = JSON.readValue(link.text(), FIELDS);
        } catch (JacksonException e) {
            return Optional.empty();
        }
        Map<String, Object> data = new LinkedHashMap<>();
        if (fields.get("data") instanceof Map<?, ?> given) {
            given.forEach((name, value) -> data.put(name.toString(), value));
        }
        AuditScope scope = new AuditScope(
                text(fields, "tenant"),
                text(fields, "user"),
                text(fields, "sandbox"),
                text(fields, "tool"),
                text(fields, "vm"),
                text(fields, "call"));
        return link.instant()
                .map(time -> new AuditRecord(
                        link.seq(),
                        time,
                        link.type(),
                        scope,
                        Collections.unmodifiableMap(data),
                        texts(fields, "clipped"),
                        link.hash(),
                        link.text()));
    }

    /** Every type that this version writes. */
    public static List<String> types() {
        return Stream.concat(
                        Stream.of(EventType.values()).map(EventType::id),
                        Stream.of(LogEventType.values()).map(LogEventType::id))
                .toList();
    }

    public boolean is(EventType kind) {
        return type.equals(kind.id());
    }

    /** A field of the data, or nothing. */
    public String text(String field) {
        return text(data, field);
    }

    /** A field of the data, or 0. */
    public long number(String field) {
        return data.get(field) instanceof Number number ? number.longValue() : 0;
    }

    public List<String> texts(String field) {
        return texts(data, field);
    }

    /** Whether it tells of something that was refused. */
    public boolean denied() {
        return Objects.equals(data.get("allowed"), false)
                || is(EventType.LOGIN_FAILED)
                || (is(EventType.PACKAGE) && text("result").equals("refused"))
                || (is(EventType.SUMMARY) && number("denied") > 0)
                || ((is(EventType.CALL_END) || is(EventType.JOB_END))
                        && List.of(Fault.Code.DENIED.id(), Fault.Code.LIMIT_REACHED.id())
                                .contains(text("error")));
    }

    private static String text(Map<String, Object> fields, String name) {
        return Objects.toString(fields.get(name), "");
    }

    private static List<String> texts(Map<String, Object> fields, String name) {
        return fields.get(name) instanceof List<?> items
                ? items.stream().map(String::valueOf).toList()
                : List.of();
    }

    private static boolean isPrintable(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) < ' ' || text.charAt(i) > '~') {
                return false;
            }
        }
        return true;
    }
}
