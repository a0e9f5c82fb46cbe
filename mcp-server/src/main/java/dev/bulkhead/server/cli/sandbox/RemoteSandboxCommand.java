package dev.bulkhead.server.cli.sandbox;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.remote.RemoteServer;
import dev.bulkhead.server.remote.RemoteShell;
import dev.bulkhead.server.remote.RemoteTools;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import picocli.CommandLine;

/** {@code sandbox} with {@code --url}. It is the token's user who acts, so the server's policy binds every action. */
record RemoteSandboxCommand(RemoteServer server, JsonFlag json, CommandLine command) {
    int run(SandboxOperands given, String changesId) throws IOException, InterruptedException {
        String action = given.action();
        switch (action) {
            case "list" -> call(given);
            case "status", "pause", "resume", "delete" -> call(given, "sandbox");
            case "snapshot", "restore" -> call(given, "sandbox", "snapshot");
            case "fork" -> call(given, "sandbox", "to");
            case "delete-snapshot", "delete_snapshot" -> call(given, "snapshot");
            case "diff" -> {
                return diff(review(given, SandboxAction.CHANGES, ""));
            }
            case "apply" -> {
                if (changesId.isEmpty()) {
                    throw new Fault(
                            Fault.Code.INVALID_ARGUMENT,
                            "With --url, apply needs the --id that `bulkhead sandbox diff` printed.");
                }
                print(review(given, SandboxAction.APPLY, changesId));
            }
            case "discard" -> print(review(given, SandboxAction.DISCARD, ""));
            case "cp" -> {
                String target = new RemoteCopy(server)
                        .copy(
                                given.exactly("SOURCE", "TARGET").get(0),
                                given.names().get(1));
                json.print(command.getOut(), "Copied to " + target, Map.of("path", target));
            }
            case "shell" -> {
                return new InteractiveShell(
                                RemoteShell.open(
                                        server,
                                        new SandboxName(given.exactly("SANDBOX").get(0))),
                                command.getErr())
                        .run();
            }
            default -> throw given.unknownAction();
        }
        return 0;
    }

    /** {@code parameters} are the tool's names for the operands. */
    private void call(SandboxOperands given, String... parameters) throws IOException, InterruptedException {
        List<String> names = given.exactly(
                Stream.of(parameters).map(name -> name.toUpperCase(Locale.ROOT)).toArray(String[]::new));
        Map<String, Object> arguments =
                new HashMap<>(Map.of("action", given.action().replace('-', '_')));
        for (int i = 0; i < parameters.length; i++) {
            arguments.put(parameters[i], names.get(i));
        }
        Caller anybody = new Caller("", "");
        Tool tool = new RemoteTools(server)
                .tools(anybody).stream()
                        .filter(offered -> offered.spec().name().equals("sandbox"))
                        .findFirst()
                        .orElseThrow(() ->
                                new Fault(Fault.Code.DENIED, "The server's policy does not offer the sandbox tool."));
        print(tool.call(new ToolCall(anybody, arguments, step -> {})));
    }

    private ToolResult review(SandboxOperands given, SandboxAction action, String id)
            throws IOException, InterruptedException {
        List<String> names =
                given.names().size() == 1 ? List.of(given.names().get(0), "") : given.exactly("SANDBOX", "[PATH]");
        return server.act(new SandboxName(names.get(0)), action, Map.of("path", names.get(1), "id", id));
    }

    /** Returns 1 if there is a conflict, or if the patch is not whole. */
    private int diff(ToolResult changes) throws IOException {
        Map<String, Object> fields = changes.structured();
        String patch = String.valueOf(fields.get("diff"));
        json.print(command.getOut(), patch, fields);
        if (!json.wanted()) {
            command.getErr().println(changes.text().replace(patch, "").stripTrailing() + "\nid " + fields.get("id"));
        }
        return Objects.equals(fields.get("conflicts"), 0) && Objects.equals(fields.get("left_out"), 0) ? 0 : 1;
    }

    private void print(ToolResult result) throws IOException {
        if (result.isError()) {
            throw new Fault(Fault.Code.DENIED, result.text());
        }
        json.print(command.getOut(), result.text(), result.structured());
    }
}
