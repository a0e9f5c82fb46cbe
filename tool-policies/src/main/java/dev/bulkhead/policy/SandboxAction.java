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
    DELETE_SNAPSHOT,
    CHANGES,
    APPLY,
    DISCARD;

    /** Whether it is offered only under a policy with a reviewed mount. */
    public boolean isForReview() {
        return this == CHANGES || this == APPLY || this == DISCARD;
    }

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }
}
