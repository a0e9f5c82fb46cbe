package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.CodeRequest;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.Language;
import dev.bulkhead.runtime.execution.Streamed;
import dev.bulkhead.runtime.execution.StreamedJob;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.PseudoTerminal;
import dev.bulkhead.runtime.guest.TerminalSize;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.StreamedJobs;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The daemon's service Process: commands and terminals. */
final class ProcessRoutes {
    private static final Set<String> BASH = Set.of("/bin/bash", "bash");
    private static final int LISTED_ARGUMENTS = 64;
    private static final int LISTED_CHARACTERS = 4096;

    private final Sandboxes sandboxes;
    private final StreamedJobs jobs;
    private final E2bDoors doors;

    ProcessRoutes(Sandboxes sandboxes, E2bDoors doors) {
        this.sandboxes = sandboxes;
        this.doors = doors;
        jobs = sandboxes.streamedJobs();
    }

    Object serve(Visit visit, ConnectCall call) throws InterruptedException {
        return switch (call.method()) {
            case "Start" -> start(visit, call);
            case "Connect" -> follow(visit, call);
            case "List" -> list(visit);
            case "StreamInput" -> streamInput(visit, call);
            case "SendInput" -> sendInput(visit, call.message());
            case "CloseStdin" ->
                control(
                        visit,
                        "input",
                        Map.of(),
                        call.message(),
                        (context, pid) -> jobs.input(context, pid, new byte[0]));
            case "SendSignal" -> signal(visit, call.message());
            case "Update" -> resize(visit, call.message());
            default -> throw call.unknown();
        };
    }

    private Object start(Visit visit, ConnectCall call) throws InterruptedException {
        JsonFields message = call.streamMessage();
        JsonFields config = message.object("process");
        GuestAccount account = call.account();
        List<String> argv = Stream.concat(Stream.of(config.text("cmd")), config.texts("args").stream())
                .toList();
        if (argv.get(0).isEmpty()) {
            throw E2bRefusal.invalid("process.cmd names no program.");
        }
        boolean isBash = BASH.contains(argv.get(0));
        boolean isScript = isBash && argv.size() == 4 && argv.subList(1, 3).equals(List.of("-l", "-c"));
        String source = isScript ? argv.get(3) : String.join(" ", argv);
        // A login shell would replace the template's PATH.
        List<String> program = isScript
                ? List.of()
                : isBash && config.texts("args").equals(List.of("-i", "-l")) ? argv.subList(0, 2) : argv;
        Map<String, String> variables =
                new LinkedHashMap<>(visit.sandbox().record().origin().variables());
        variables.putAll(config.variables("envs"));
        Optional<PseudoTerminal> terminal = Optional.of(message)
                .filter(given -> given.json().hasNonNull("pty"))
                .map(given -> new PseudoTerminal(sizeOf(given), 0, false));
        Duration most = sandboxes
                .policy(visit.identity().caller().tenant())
                .tool(ToolName.EXECUTE)
                .limits()
                .backgroundTimeout();
        CodeRequest code = new CodeRequest(
                source,
                Language.BASH,
                Optional.empty(),
                Optional.of(account.resolve(config.text("cwd"))),
                call.timeout().filter(asked -> asked.compareTo(most) < 0).orElse(most),
                message.flag("stdin").orElse(true),
                Optional.empty(),
                terminal,
                Optional.of(new Streamed.Command(program, variables, account == GuestAccount.ROOT, labelOf(message))));
        CommandOutput output = new CommandOutput(call, terminal.isPresent());
        ExecutionReport report = doors.run(
                visit.bearer(),
                Map.of("code", source, "terminal", terminal.isPresent()),
                account == GuestAccount.ROOT ? Map.of("as_root", true) : Map.of(),
                output::startOfOutput,
                admitted -> output.keepNotes(jobs.run(admitted.context(), code, output), admitted.redaction()));
        return output.end(report, visit.sandbox());
    }

    private static TerminalSize sizeOf(JsonFields message) {
        JsonFields size = message.object("pty").object("size");
        return new TerminalSize(
                size.count("cols").orElse(80), size.count("rows").orElse(24));
    }

    /** What List will say of the command. */
    private static String labelOf(JsonFields message) {
        JsonFields config = message.object("process");
        ObjectNode label = JsonNodeFactory.instance.objectNode();
        ObjectNode listed = label.putObject("config").put("cmd", clip(config.text("cmd")));
        config.texts("args").stream()
                .limit(LISTED_ARGUMENTS)
                .map(ProcessRoutes::clip)
                .forEach(listed.putArray("args")::add);
        config.variables("envs").forEach(listed.putObject("envs")::put);
        if (config.has("cwd")) {
            listed.put("cwd", clip(config.text("cwd")));
        }
        return (message.has("tag") ? label.put("tag", clip(message.text("tag"))) : label).toString();
    }

    private static String clip(String text) {
        return text.substring(0, Math.min(text.length(), LISTED_CHARACTERS));
    }

    private static JsonFields labelOf(StreamedJob command) {
        return JsonFields.parse(command.label().getBytes(UTF_8));
    }

    private Object follow(Visit visit, ConnectCall call) throws InterruptedException {
        JsonFields message = call.streamMessage();
        return doors.asExecute(visit.bearer(), "follow", Map.of(), admitted -> {
                    StreamedJob command = select(admitted.context(), message);
                    CommandOutput output = new CommandOutput(call, command.terminal());
                    ExecutionReport report = output.keepNotes(
                            jobs.follow(admitted.context(), command.pid(), output), admitted.redaction());
                    return (Supplier<Object>) () -> output.end(report, visit.sandbox());
                })
                .get();
    }

    private StreamedJob select(CallContext context, JsonFields message) throws IOException, InterruptedException {
        JsonFields selector = message.object("process");
        return jobs.commands(context).stream()
                .filter(command -> selector.has("tag")
                        ? labelOf(command).text("tag").equals(selector.text("tag"))
                        : selector.count("pid").equals(Optional.of(command.pid())))
                .findFirst()
                .orElseThrow(StreamedJobs::noSuchCommand);
    }

    private Object list(Visit visit) throws InterruptedException {
        return doors.asExecute(
                visit.bearer(),
                "list",
                Map.of(),
                admitted -> Map.of(
                        "processes",
                        jobs.commands(admitted.context()).stream()
                                .map(command -> ((ObjectNode)
                                                RedactedJson.of(labelOf(command).json(), admitted.redaction()))
                                        .put("pid", Integer.toUnsignedLong(command.pid())))
                                .toList()));
    }

    private interface Control {
        void apply(CallContext context, int pid) throws IOException, InterruptedException;
    }

    private Object control(Visit visit, String kind, Map<String, Object> arguments, JsonFields message, Control step)
            throws InterruptedException {
        return doors.asExecute(visit.bearer(), kind, arguments, admitted -> {
            step.apply(admitted.context(), select(admitted.context(), message).pid());
            return Map.of();
        });
    }

    private static byte[] inputOf(JsonFields message) {
        JsonFields input = message.object("input");
        return input.bytes(input.has("pty") ? "pty" : "stdin");
    }

    private Object sendInput(Visit visit, JsonFields message) throws InterruptedException {
        byte[] input = inputOf(message);
        return control(
                visit,
                "input",
                Map.of("stdin", new String(input, UTF_8)),
                message,
                (context, pid) -> send(context, pid, input));
    }

    private void send(CallContext context, int pid, byte[] input) throws IOException, InterruptedException {
        if (input.length > 0) {
            jobs.input(context, pid, input);
        }
    }

    private Object streamInput(Visit visit, ConnectCall call) throws InterruptedException {
        JsonFields first = call.streamMessage().object("start");
        return doors.asExecute(visit.bearer(), "input", Map.of(), admitted -> {
            int pid = select(admitted.context(), first).pid();
            for (Optional<JsonFields> next = call.next();
                    next.isPresent() && visit.sandbox().isRunning();
                    next = call.next()) {
                byte[] input = inputOf(next.get().object("data"));
                admitted.recorder().accept(new String(input, UTF_8));
                send(admitted.context(), pid, input);
            }
            if (!visit.sandbox().isRunning()) {
                throw new Fault(
                        Fault.Code.STOPPED, "The sandbox was paused or killed, and some of the input was not sent.");
            }
            return Map.of();
        });
    }

    private Object signal(Visit visit, JsonFields message) throws InterruptedException {
        return control(
                visit,
                "signal",
                Map.of(),
                message,
                switch (message.json().path("signal").asText()) {
                    case "SIGNAL_SIGKILL", "9" -> jobs::kill;
                    case "SIGNAL_SIGTERM", "15" -> jobs::terminate;
                    default -> throw E2bRefusal.invalid("signal takes SIGNAL_SIGTERM or SIGNAL_SIGKILL.");
                });
    }

    private Object resize(Visit visit, JsonFields message) throws InterruptedException {
        TerminalSize size = sizeOf(message);
        return control(visit, "resize", Map.of(), message, (context, pid) -> jobs.resize(context, pid, size));
    }
}
