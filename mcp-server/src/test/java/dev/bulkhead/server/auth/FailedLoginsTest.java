package dev.bulkhead.server.auth;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FailedLoginsTest {
    private final List<AuditEvent> events = new ArrayList<>();
    private final FailedLogins failures = new FailedLogins(events::add, Runnable::run);

    @Test
    void theFirstIsWrittenAtOnceAndTheRestAreCounted() {
        IntStream.range(0, 5).forEach(index -> failures.add(CredentialRejection.unknown(), "192.0.2.1", "/mcp"));
        assertThat(events)
                .extracting(AuditEvent::data)
                .containsExactly(Map.of("address", "192.0.2.1", "route", "/mcp", "reason", "unknown", "count", 1L));

        failures.flush();
        failures.flush();
        failures.add(CredentialRejection.unknown(), "192.0.2.1", "/mcp");

        assertThat(events).extracting(event -> event.data().get("count")).containsExactly(1L, 4L, 1L);
    }

    @Test
    void aFloodFromManyAddressesTakesFewRecordsLosesNoCountAndHidesNoRevokedToken() {
        IntStream.range(0, 5000)
                .forEach(index -> failures.add(CredentialRejection.unknown(), "2001:db8::" + index % 999, "/mcp"));
        failures.add(
                new CredentialRejection(CredentialRejection.Reason.REVOKED, "", AuditScope.of("red", "one")),
                "192.0.2.1",
                "/sse");
        assertThat(events.get(events.size() - 1).scope()).isEqualTo(AuditScope.of("red", "one"));

        failures.flush();

        assertThat(events).hasSize(2 * FailedLogins.MAX_SOURCES + 2);
        assertThat(events.stream()
                        .mapToLong(event -> (Long) event.data().get("count"))
                        .sum())
                .isEqualTo(5001);
    }
}
