package dev.bulkhead.runtime.sandbox;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/** What is due for an open sandbox, as a function of its use and the time. */
final class ReaperRules {
    private static final Duration HALT_AFTER = Duration.ofSeconds(3);
    private static final Duration LONGEST_ROUND = Duration.ofSeconds(15);

    /**
     * A sandbox at one moment.
     *
     * @param losesMemory whether its execute VM cannot be saved
     */
    record Use(Instant lastUsed, Instant expires, Duration pauseAfter, boolean hasJobs, boolean losesMemory) {}

    enum Due {
        NOTHING,
        /** Its VMs in which no process is left are halted. */
        HALT,
        /** Unless a process of the user's still runs. */
        PAUSE,
        EXPIRE
    }

    /** Which sandbox is paused first when memory is short. */
    static final Comparator<Use> PAUSE_ORDER =
            Comparator.comparing(Use::losesMemory).thenComparing(Use::lastUsed);

    private final InstantSource clock;

    ReaperRules(InstantSource clock) {
        this.clock = clock;
    }

    Due dueFor(Use use) {
        Instant now = clock.instant();
        if (use.expires().isBefore(now)) {
            return Due.EXPIRE;
        }
        if (use.hasJobs()) {
            return Due.NOTHING;
        }
        if (use.lastUsed().plus(use.pauseAfter()).isBefore(now)) {
            return Due.PAUSE;
        }
        return use.lastUsed().plus(HALT_AFTER).isBefore(now) ? Due.HALT : Due.NOTHING;
    }

    /** Nothing is done later than a quarter of its own span after it is due. */
    static Duration roundFor(Stream<Duration> spans) {
        return spans.map(span -> span.dividedBy(4))
                .reduce(LONGEST_ROUND, BinaryOperator.minBy(Comparator.naturalOrder()));
    }
}
