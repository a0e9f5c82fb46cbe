package dev.bulkhead.server.protocol;

import java.util.Map;
import java.util.function.Consumer;

/**
 * One call of a tool.
 *
 * @param arguments as the client sent them; a JSON null is a null value
 * @param progress sends a line of progress if the client asked for that. Any thread may use it, and it never blocks
 */
public record ToolCall(Caller caller, Map<String, Object> arguments, Consumer<String> progress, Approval approval) {
    public ToolCall(Caller caller, Map<String, Object> arguments, Consumer<String> progress) {
        this(caller, arguments, progress, Approval.NOT_ASKED);
    }
}
