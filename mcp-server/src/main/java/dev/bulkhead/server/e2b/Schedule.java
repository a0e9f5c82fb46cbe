package dev.bulkhead.server.e2b;

import java.time.Instant;
import java.util.Optional;

/**
 * When a sandbox's time is up, and what happens then.
 *
 * @param ends when it times out or, if it is {@code paused}, when it was paused
 * @param timeoutSeconds the last that was asked for, which a resume by traffic gives again
 * @param retentionSeconds how long it is kept once paused. The policy's expiry holds besides
 */
record Schedule(
        Instant started,
        Instant ends,
        boolean paused,
        int timeoutSeconds,
        boolean pausesAtEnd,
        boolean resumesByTraffic,
        Optional<Integer> retentionSeconds) {
    static final int USUAL_TIMEOUT = 300;

    enum Due {
        NOTHING,
        PAUSE,
        KILL
    }

    static Schedule of(JsonFields request) {
        if (!request.flag("autoPauseMemory").orElse(true)) {
            throw withoutMemory();
        }
        Instant now = Instant.now();
        return new Schedule(
                        now,
                        now,
                        true,
                        0,
                        request.flag("autoPause").orElse(false),
                        request.object("autoResume").flag("enabled").orElse(false),
                        request.count("pausedRetentionSeconds"))
                .runningFor(request.count("timeout").orElse(USUAL_TIMEOUT), now);
    }

    static E2bRefusal withoutMemory() {
        return E2bRefusal.invalid(
                "Bulkhead saves and resumes a VM's disk only together with its memory. Leave out the option that drops the memory.");
    }

    Schedule runningFor(int seconds, Instant now) {
        return new Schedule(
                paused ? now : started,
                now.plusSeconds(seconds),
                false,
                seconds,
                pausesAtEnd,
                resumesByTraffic,
                retentionSeconds);
    }

    /** A running sandbox's time is never cut by this. */
    Schedule runningAtLeast(int seconds, Instant now) {
        return paused || now.plusSeconds(seconds).isAfter(ends) ? runningFor(seconds, now) : this;
    }

    Schedule pausedAt(Instant now) {
        return new Schedule(started, now, true, timeoutSeconds, pausesAtEnd, resumesByTraffic, retentionSeconds);
    }

    Schedule keptFor(Optional<Integer> seconds) {
        return new Schedule(started, ends, paused, timeoutSeconds, pausesAtEnd, resumesByTraffic, seconds);
    }

    Optional<Instant> retainedUntil() {
        return retentionSeconds.filter(unused -> paused).map(ends::plusSeconds);
    }

    Due dueAt(Instant now) {
        if (paused) {
            return retainedUntil().filter(end -> !now.isBefore(end)).isPresent() ? Due.KILL : Due.NOTHING;
        }
        return now.isBefore(ends) ? Due.NOTHING : pausesAtEnd ? Due.PAUSE : Due.KILL;
    }
}
