package dev.bulkhead.policy.tools;

import java.util.Locale;

/** What stands between a tool and the host. */
public enum Isolation {
    MICROVM,
    /** Namespaces on the host's own kernel. Never chosen but by the policy. */
    PROCESS;

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }
}
