package dev.bulkhead.policy.tools;

import java.util.Locale;

/** Who code runs as inside the guest. No guarantee depends on it. */
public enum GuestUser {
    SANDBOX,
    ROOT;

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }
}
