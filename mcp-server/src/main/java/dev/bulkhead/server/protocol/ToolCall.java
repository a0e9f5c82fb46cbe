package dev.bulkhead.server.protocol;

import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.server.gate.Approval;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * One call of a tool.
 *
 * @param arguments as the client sent them; a JSON null is a null value
 * @param progress sends a line of progress if the client asked for that. Any thread may use it, and it never blocks
 * @param trace the span of the client's that made the call
 * @param token the id of the stored token that the call came with, or empty
 * @param patience how long the client can be expected to wait for the result
 */
public record ToolCall(
        Caller caller,
        Map<String, Object> arguments,
        Consumer<String> progress,
        PersonsAnswer answer,
        Optional<TraceParent> trace,
        String token,
        Duration patience) {
    /** Clients commonly give up after 60 s. */
    public static final Duration USUAL_PATIENCE = Duration.ofSeconds(50);

    public ToolCall(Caller caller, Map<String, Object> arguments, Consumer<String> progress) {
        this(caller, arguments, progress, PersonsAnswer.NOT_ASKED, Optional.empty(), "", USUAL_PATIENCE);
    }

    public Approval approval() {
        return answer.approval();
    }
}
