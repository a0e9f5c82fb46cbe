package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.protocol.ToolSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One tool's own part. The gate comes before it, and its faults become errors. */
interface ToolHandler {
    List<Parameter> parameters();

    ToolSpec spec();

    /** Throws a {@link Fault} for an argument that is unknown or missing. */
    default Arguments arguments(Map<String, Object> given) {
        return new Arguments(parameters(), given);
    }

    /** The sandbox that a call is about, for the audit log. It may throw what {@link #handle} would. */
    default Optional<SandboxAddress> sandboxOf(ToolRequest call) throws IOException {
        return parameters().stream().anyMatch(parameter -> parameter.name().equals(Parameter.SANDBOX.name()))
                ? Optional.of(call.sandbox())
                : Optional.empty();
    }

    /** Whether the person is asked about this call whatever the policy says, by {@link #ownQuestion}. */
    default boolean hasOwnQuestion(Map<String, Object> given) {
        return false;
    }

    /** It may throw what {@link #handle} would. */
    default Optional<String> ownQuestion(ToolRequest call) throws IOException {
        return Optional.empty();
    }

    ResultBuilder handle(ToolRequest call) throws IOException, InterruptedException;
}
