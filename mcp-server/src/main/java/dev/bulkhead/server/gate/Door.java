package dev.bulkhead.server.gate;

import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A way into a sandbox, such as an MCP tool: the part of a call that is not the {@link Gate}'s.
 *
 * @param <R> its result
 */
public interface Door<R> {
    /** The sandbox that the call is about, for the audit log. It is asked before the call is allowed, so it only looks. */
    Optional<SandboxAddress> sandbox(GatedCall call) throws IOException;

    /** What the call's first record says of a door that is no tool, beside the tool's arguments. */
    default Map<String, Object> facts() {
        return Map.of();
    }

    /** Does the work. Only the door knows its result's form, so it applies {@link GatedCall#redaction} to that. */
    R run(GatedCall call) throws IOException, InterruptedException;

    /**
     * For a door that takes input while its call runs. Before {@link #run}, it is given where to record that. The recorder
     * throws a {@link dev.bulkhead.runtime.fault.Fault} if the log cannot be written, and the input must then be dropped.
     */
    default void recordInputTo(Consumer<String> recorder) {}

    CallOutcome outcome(R result);
}
