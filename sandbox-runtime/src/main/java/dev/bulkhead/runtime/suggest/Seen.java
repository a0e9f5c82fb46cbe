package dev.bulkhead.runtime.suggest;

import java.time.Instant;

/** How often something was denied, and when last. */
record Seen(long count, Instant last) {
    Seen and(Seen other) {
        return new Seen(count + other.count, last.isAfter(other.last) ? last : other.last);
    }

    String text() {
        return "denied " + (count == 1 ? "once, at " : count + " times, last at ")
                + Instant.ofEpochSecond(last.getEpochSecond());
    }
}
