package dev.bulkhead.policy.mounts;

import java.util.Locale;

/** Files that stay read-only in a writable mount, because programs on the host run what they say. */
public enum Protection {
    GIT,
    CLIENT_SETTINGS;

    public String id() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
