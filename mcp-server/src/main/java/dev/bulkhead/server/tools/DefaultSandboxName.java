package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.sandbox.store.SandboxName;

/**
 * What a server means by the sandbox {@code default}.
 *
 * @param forDefault the name that it is stored under
 */
public record DefaultSandboxName(SandboxName forDefault) {
    /** For a server whose {@code default} is a lasting name like any other. */
    public static final DefaultSandboxName PLAIN = new DefaultSandboxName(SandboxName.DEFAULT);

    SandboxName stored(SandboxName given) {
        return given.equals(SandboxName.DEFAULT) ? forDefault : given;
    }

    SandboxName shown(SandboxName stored) {
        return stored.equals(forDefault) ? SandboxName.DEFAULT : stored;
    }
}
