package dev.bulkhead.server.hosted;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** How long a server that keeps failing has to wait for its next start: no time, then 1 s, 2 s, 4 s and so on. */
final class RestartBackoff {
    private final Duration longest;
    private int failures;
    private long failedAt;

    RestartBackoff(Duration longest) {
        this.longest = longest;
    }

    /** Times are those of {@link System#nanoTime}. */
    synchronized void failed(long when) {
        failures++;
        failedAt = when;
    }

    synchronized void succeeded() {
        failures = 0;
    }

    synchronized Duration left(long now) {
        long pause = failures < 2 ? 0 : Math.min(longest.toSeconds(), 1L << Math.min(failures - 2, 30));
        return pause == 0
                ? Duration.ZERO
                : Duration.ofNanos(Math.max(0, failedAt + TimeUnit.SECONDS.toNanos(pause) - now));
    }
}
