package dev.bulkhead.runtime.guest;

import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Resources;

/** The agent's executable, which the build packs in the jar. */
public final class AgentProgram {
    public static final String HASH = Hashes.of(bytes());

    private AgentProgram() {}

    public static byte[] bytes() {
        return Resources.bytes(AgentProgram.class, "agent");
    }
}
