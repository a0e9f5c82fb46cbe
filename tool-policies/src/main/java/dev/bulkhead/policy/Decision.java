package dev.bulkhead.policy;

/** A verdict with its reason, which names the rule that decided or the rule that is missing. */
public record Decision(boolean allowed, String reason) {
    static Decision allow(String reason) {
        return new Decision(true, reason);
    }

    static Decision deny(String reason) {
        return new Decision(false, reason);
    }
}
