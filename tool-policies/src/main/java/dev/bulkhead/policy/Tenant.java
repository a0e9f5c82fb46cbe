package dev.bulkhead.policy;

import java.util.Optional;
import java.util.regex.Pattern;

/**
 * An entry of {@code tenants}.
 *
 * @param policy a shipped policy's name or a file's absolute path. Without one, the server's policy applies
 */
public record Tenant(Optional<String> policy, Quotas quotas) {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}");

    /** The tenant of every caller without HTTP. No token can have it. */
    public static final String LOCAL = "local";

    /** Returns the name, or throws an IllegalArgumentException that says what is wrong with it. */
    public static String checkName(String name) {
        if (!NAME.matcher(name).matches()) {
            throw new IllegalArgumentException(
                    "a tenant's name is 1 to 64 letters, digits, dots, hyphens and underscores, beginning with a letter or a digit");
        }
        return name;
    }
}
