package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.gate.CallOutcome;
import dev.bulkhead.server.gate.Door;
import dev.bulkhead.server.gate.GatedCall;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolResult;
import java.io.IOException;
import java.util.Optional;

/** One call of an MCP tool, as the gate sees it. With {@code linksFiles}, its result links to the files that it names. */
record ToolDoor(ToolHandler handler, Owner owner, DefaultSandboxName naming, ToolCall sent, boolean linksFiles)
        implements Door<ToolResult> {
    @Override
    public Optional<SandboxAddress> sandbox(GatedCall call) throws IOException {
        return handler.sandboxOf(request(call));
    }

    @Override
    public ToolResult run(GatedCall call) throws IOException, InterruptedException {
        ResultBuilder answer = handler.handle(request(call));
        ToolResult result = answer.finish(call.redaction()::apply);
        if (!linksFiles || answer.files().isEmpty()) {
            return result;
        }
        return result.linking(sandbox(call).stream()
                .flatMap(address -> answer.files().stream()
                        .filter(path -> call.redaction().apply(path.toString()).equals(path.toString()))
                        .map(path -> FileResources.describe(naming.shown(address.name()), path, false)))
                .toList());
    }

    @Override
    public CallOutcome outcome(ToolResult result) {
        return new CallOutcome(result.isError(), result.ownFields(), result.text());
    }

    private ToolRequest request(GatedCall call) {
        return new ToolRequest(
                call.id(),
                owner,
                handler.arguments(sent.arguments()),
                naming,
                call.progress(),
                sent.trace(),
                sent.token(),
                sent.patience(),
                sent.answer());
    }
}
