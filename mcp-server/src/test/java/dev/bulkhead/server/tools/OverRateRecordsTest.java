package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.audit.Event;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.runtime.sandbox.Owner;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class OverRateRecordsTest {
    private final List<Event> log = new CopyOnWriteArrayList<>();

    @Test
    void aFloodByManyUsersIsSummedUpForTheirTenantAndHidesNoOthersRefusal() {
        try (OverRateRecords records = new OverRateRecords(log::add)) {
            for (int user = 0; user < 5000; user++) {
                records.record(new Owner("red", "u" + user), Scope.of("red", "u" + user), Optional.empty());
            }
            records.record(new Owner("blue", "u"), Scope.of("blue", "u"), Optional.empty());
        }

        assertThat(log).hasSizeLessThan(1000).anyMatch(event -> event.scope().equals(Scope.of("blue", "u")));
        assertThat(log.stream()
                        .mapToLong(event -> ((Number) event.data().getOrDefault("count", 1)).longValue())
                        .sum())
                .isEqualTo(5001);
    }
}
