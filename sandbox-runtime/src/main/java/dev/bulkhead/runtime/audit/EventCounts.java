package dev.bulkhead.runtime.audit;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The sum of the events of one type that were not recorded one by one. */
final class EventCounts {
    private static final int MOST_EXAMPLES = 20;
    private static final int LONGEST_EXAMPLE = 200;
    private static final List<String> TELLING = List.of("action", "path", "name", "host", "port", "error");

    private final AuditScope scope;
    private final EventType type;
    private final Set<String> examples = new LinkedHashSet<>();
    private Optional<Object> rule = Optional.empty();
    private long count;
    private long denied;
    private long sent;
    private long received;

    EventCounts(AuditScope scope, EventType type) {
        this.scope = scope;
        this.type = type;
    }

    void add(AuditEvent event) {
        count++;
        if (Boolean.FALSE.equals(event.data().get("allowed")) && denied++ == 0) {
            rule = Optional.ofNullable(event.data().get("rule"));
        }
        sent += event.data().get("sent_bytes") instanceof Long bytes ? bytes : 0;
        received += event.data().get("received_bytes") instanceof Long bytes ? bytes : 0;
        if (examples.size() < MOST_EXAMPLES) {
            String example = TELLING.stream()
                    .filter(event.data()::containsKey)
                    .map(field -> String.valueOf(event.data().get(field)))
                    .collect(Collectors.joining(" "));
            if (!example.isEmpty()) {
                examples.add(example.substring(0, Math.min(example.length(), LONGEST_EXAMPLE)));
            }
        }
    }

    AuditEvent summary() {
        AuditEvent summary = new AuditEvent(EventType.SUMMARY, scope)
                .with("of", type.id())
                .with("count", count)
                .with("denied", denied)
                .withAny("rule", rule)
                .with("examples", List.copyOf(examples));
        return sent + received == 0 ? summary : summary.with("sent_bytes", sent).with("received_bytes", received);
    }
}
