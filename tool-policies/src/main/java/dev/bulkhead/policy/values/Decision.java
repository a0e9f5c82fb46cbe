package dev.bulkhead.policy.values;

/** A verdict with its reason, which names the rule that decided or the rule that is missing. */
public record Decision(boolean allowed, String reason) {
    public static Decision allow(String reason) {
        return new Decision(true, reason);
    }

    public static Decision deny(String reason) {
        return new Decision(false, reason);
    }
}
