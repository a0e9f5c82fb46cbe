package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.sandbox.Name;

/**
 * What a server means by the sandbox {@code default}.
 *
 * @param forDefault the name that it is stored under
 */
public record Naming(Name forDefault) {
    /** For a server whose {@code default} is a lasting name like any other. */
    public static final Naming PLAIN = new Naming(Name.DEFAULT);

    Name stored(Name given) {
        return given.equals(Name.DEFAULT) ? forDefault : given;
    }

    Name shown(Name stored) {
        return stored.equals(forDefault) ? Name.DEFAULT : stored;
    }
}
