package dev.bulkhead.runtime.audit.suggest;

import java.time.Instant;

/** How often something was denied, and when last. */
record Occurrences(long count, Instant last) {
    Occurrences and(Occurrences other) {
        return new Occurrences(count + other.count, last.isAfter(other.last) ? last : other.last);
    }

    String text() {
        return "denied " + (count == 1 ? "once, at " : count + " times, last at ")
                + Instant.ofEpochSecond(last.getEpochSecond());
    }
}
