package dev.bulkhead.server.auth;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** What a credential may do within its tenant. No role reaches another tenant. */
public enum Role {
    USER,
    AUDITOR,
    OPERATOR;

    public static Optional<Role> fromId(String id) {
        return Arrays.stream(values()).filter(role -> role.id().equals(id)).findFirst();
    }

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }

    public boolean callsTools() {
        return this != AUDITOR;
    }

    public boolean readsTenant() {
        return this != USER;
    }

    public boolean managesSandboxes() {
        return this == OPERATOR;
    }
}
