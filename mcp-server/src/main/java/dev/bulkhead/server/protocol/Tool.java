package dev.bulkhead.server.protocol;

import java.util.Map;
import java.util.Optional;

/** One MCP tool. Each call has its own thread and may block. */
public interface Tool {
    ToolSpec spec();

    /** What to ask the person before a call with these arguments. The tool is then called, whatever the answer. */
    default Optional<String> question(Map<String, Object> arguments) {
        return Optional.empty();
    }

    /** Whether such a call is cancelled when nobody listens for its reply, since it would only take output away. */
    default boolean onlyWaits(Map<String, Object> arguments) {
        return false;
    }

    /** Whether {@link #question} reads files, and so may be slow and give another text each time. The call then checks it. */
    default boolean asksAboutFiles(Map<String, Object> arguments) {
        return false;
    }

    /**
     * Runs one call. The arguments have not been checked against the schema.
     *
     * @throws InterruptedException when the client cancels the call or the server stops
     */
    ToolResult call(ToolCall call) throws InterruptedException;
}
