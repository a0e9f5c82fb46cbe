package dev.bulkhead.server.transfer;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.values.GuestPath;
import java.time.Instant;

/**
 * Leave to use one door for a short time.
 *
 * @param key the secret in its URL
 * @param path the file or folder. For a preview it is the root
 * @param label the first name of a preview's host, which is no secret. Empty for a file's link
 */
public record Link(
        SandboxAction kind, Bearer bearer, String key, GuestPath path, int port, String label, Instant expires) {
    @Override
    public String toString() {
        return kind.id() + " to " + bearer.sandbox().name();
    }
}
