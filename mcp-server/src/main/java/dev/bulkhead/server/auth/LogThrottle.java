package dev.bulkhead.server.auth;

import java.time.Duration;

/** Lets one thing pass in each interval. Strangers can cause some warnings, and must not fill the log with them. */
public final class LogThrottle {
    private final long intervalNanos;
    private long next = System.nanoTime();

    public LogThrottle(Duration interval) {
        this.intervalNanos = interval.toNanos();
    }

    public synchronized boolean tryPass() {
        long now = System.nanoTime();
        if (now - next < 0) {
            return false;
        }
        next = now + intervalNanos;
        return true;
    }
}
