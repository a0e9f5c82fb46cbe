package dev.bulkhead.server.gate;

import dev.bulkhead.runtime.fault.Fault;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.LongSupplier;

/** Holds each tenant to {@code quotas.calls-per-minute}. A whole minute's calls may come at once. */
final class CallRates {
    private static final long MINUTE = Duration.ofMinutes(1).toNanos();

    /** When each tenant's calls so far will have been paid off. */
    private final Map<String, Long> paidOff = new HashMap<>();

    private final LongSupplier nanoTime;

    CallRates(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
    }

    /** Counts a call, or says why it is refused. A refused call is not counted. */
    synchronized Optional<Fault> refusal(String tenant, OptionalInt perMinute) {
        if (perMinute.isEmpty()) {
            paidOff.remove(tenant);
            return Optional.empty();
        }
        String limit = "Your tenant may make " + perMinute.getAsInt()
                + " calls a minute (quotas.calls-per-minute). Nothing was done. ";
        if (perMinute.getAsInt() == 0) {
            return Optional.of(new Fault(Fault.Code.LIMIT_REACHED, limit + "Ask the operator to raise that."));
        }
        long now = nanoTime.getAsLong();
        long owed = Math.max(0, paidOff.getOrDefault(tenant, now) - now) + MINUTE / perMinute.getAsInt();
        if (owed > MINUTE) {
            long seconds = (owed - MINUTE + 999_999_999) / 1_000_000_000;
            return Optional.of(new Fault(Fault.Code.LIMIT_REACHED, limit + "Try again in " + seconds + " s."));
        }
        paidOff.put(tenant, now + owed);
        return Optional.empty();
    }
}
