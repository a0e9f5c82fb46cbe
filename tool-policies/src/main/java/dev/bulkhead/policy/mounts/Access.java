package dev.bulkhead.policy.mounts;

import java.util.Locale;

/** What a tool may do in a folder, from least to most. */
public enum Access {
    NONE,
    READ_ONLY,
    READ_WRITE;

    public String id() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public boolean canRead() {
        return this != NONE;
    }

    public boolean canWrite() {
        return this == READ_WRITE;
    }

    public Access atMost(Access ceiling) {
        return compareTo(ceiling) <= 0 ? this : ceiling;
    }
}
