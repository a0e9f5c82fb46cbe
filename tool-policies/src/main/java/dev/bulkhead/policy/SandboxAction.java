package dev.bulkhead.policy;

import java.util.Locale;

/** What the {@code sandbox} tool can be asked to do. */
public enum SandboxAction {
    LIST,
    STATUS,
    PAUSE,
    RESUME,
    SNAPSHOT,
    FORK,
    RESTORE,
    DELETE,
    DELETE_SNAPSHOT;

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }
}
