package dev.bulkhead.runtime.suggest;

/** What comes of one denial. */
sealed interface Ruling {
    Ruling ALLOWED_BY_NOW = new Settled();
    Ruling SUGGESTED = new Suggested();

    record Settled() implements Ruling {}

    record Suggested() implements Ruling {}

    /** No change is suggested for it. */
    record Withheld(String reason) implements Ruling {}
}
