package dev.bulkhead.server.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fault.Fault;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class CallRatesTest {
    private long now = Long.MAX_VALUE - 5;
    private final CallRates rates = new CallRates(() -> now);

    private Optional<String> call(String tenant, int perMinute) {
        return rates.refusal(tenant, OptionalInt.of(perMinute)).map(Fault::getMessage);
    }

    @Test
    void aMinutesCallsMayComeAtOnceAndThenOneAtATime() {
        for (int i = 0; i < 6; i++) {
            assertThat(call("red", 6)).isEmpty();
        }
        assertThat(call("red", 6)).get().asString().contains("6 calls a minute", "Try again in 10 s");
        assertThat(call("blue", 6)).isEmpty();
        now += Duration.ofSeconds(10).toNanos();
        assertThat(call("red", 6)).isEmpty();
        assertThat(call("red", 6)).isPresent();
    }

    @Test
    void zeroRefusesEveryCallAndNoQuotaRefusesNone() {
        assertThat(call("red", 0)).get().asString().contains("Ask the operator");
        assertThat(rates.refusal("red", OptionalInt.empty())).isEmpty();
    }
}
