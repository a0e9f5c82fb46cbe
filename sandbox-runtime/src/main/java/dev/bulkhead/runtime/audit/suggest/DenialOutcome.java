package dev.bulkhead.runtime.audit.suggest;

/** What comes of one denial. */
sealed interface DenialOutcome {
    DenialOutcome ALLOWED_BY_NOW = new Settled();
    DenialOutcome SUGGESTED = new Suggested();

    record Settled() implements DenialOutcome {}

    record Suggested() implements DenialOutcome {}

    /** No change is suggested for it. */
    record Withheld(String reason) implements DenialOutcome {}
}
