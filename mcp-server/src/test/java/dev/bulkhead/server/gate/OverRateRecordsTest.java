package dev.bulkhead.server.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.sandbox.store.Owner;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class OverRateRecordsTest {
    private final List<AuditEvent> log = new CopyOnWriteArrayList<>();

    @Test
    void aFloodByManyUsersIsSummedUpForTheirTenantAndHidesNoOthersRefusal() {
        try (OverRateRecords records = new OverRateRecords(log::add)) {
            for (int user = 0; user < 5000; user++) {
                records.record(new Owner("red", "u" + user), AuditScope.of("red", "u" + user), Optional.empty());
            }
            records.record(new Owner("blue", "u"), AuditScope.of("blue", "u"), Optional.empty());
        }

        assertThat(log).hasSizeLessThan(1000).anyMatch(event -> event.scope().equals(AuditScope.of("blue", "u")));
        assertThat(log.stream()
                        .mapToLong(event -> ((Number) event.data().getOrDefault("count", 1)).longValue())
                        .sum())
                .isEqualTo(5001);
    }
}
