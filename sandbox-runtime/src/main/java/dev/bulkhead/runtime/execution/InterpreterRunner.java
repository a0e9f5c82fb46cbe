package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.execution.SavedExecutions.SavedInterpreter;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.guest.PseudoTerminal;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;

/**
 * Runs code in an interpreter that keeps its variables between calls. A call that finds it busy, or runs in the
 * background or on a terminal, gets a new one for itself alone.
 */
final class InterpreterRunner implements LanguageRunner {
    private final InterpreterProgram program;
    private final ToolSession session;
    private final GuestEnvironment environment;
    private final PolicyVariables variables;
    private final Optional<Redactor> redactor;
    private final String name;
    /** The process group of the lasting interpreter. */
    private Optional<String> group = Optional.empty();

    private boolean busy;
    private boolean copied;

    InterpreterRunner(
            InterpreterProgram program,
            ToolSession session,
            GuestEnvironment environment,
            PolicyVariables variables,
            Optional<Redactor> redactor) {
        this.program = program;
        this.session = session;
        this.environment = environment;
        this.variables = variables;
        this.redactor = redactor;
        name = "The " + program.language().id() + " interpreter";
    }

    Language language() {
        return program.language();
    }

    @Override
    public Started start(CodeRequest code, Consumer<String> notes) throws IOException, InterruptedException {
        Map<String, String> granted = environment.granted();
        boolean alone = code.background() || code.terminal().isPresent();
        boolean lasting = !alone && claim();
        if (!lasting && !alone) {
            notes.accept(name + " was busy with another call, so this code ran in a new one that has none of its"
                    + " variables and keeps none.");
        }
        Optional<String> interpreter = lasting ? group() : Optional.empty();
        try {
            if (interpreter.isPresent() && !session.agent().isAlive(interpreter.get())) {
                notes.accept(name + " had ended since the last call, so its variables are lost.");
                interpreter = Optional.empty();
            }
            Map<String, String> all = new LinkedHashMap<>(environment.defaults(code));
            all.putAll(granted);
            code.terminal().ifPresent(terminal -> all.put("TERM", PseudoTerminal.TYPE));
            boolean keepsFolder = code.streamed().isPresent() && interpreter.isPresent();
            if (interpreter.isEmpty()) {
                interpreter = Optional.of(startInterpreter(all, code.terminal()));
            }
            PolicyVariables.Changes changes =
                    lasting ? variables.takeChanges(language(), all) : new PolicyVariables.Changes(Map.of(), List.of());
            return new Started(
                    ask(
                            interpreter.get(),
                            keepsFolder ? code.with(code.source(), Optional.empty()) : code,
                            granted,
                            changes,
                            lasting),
                    lasting,
                    "");
        } catch (IOException | InterruptedException | RuntimeException e) {
            if (lasting) {
                release(interpreter);
            }
            throw e;
        }
    }

    /** Returns once the interpreter has answered, so that starting it does not count against a time-out. */
    private String startInterpreter(Map<String, String> all, Optional<PseudoTerminal> terminal)
            throws IOException, InterruptedException {
        String started = session.agent().startResident(program.command(session, all), terminal);
        try (GuestProcess greeting = session.agent().ask(started, "{}\n", Optional.empty())) {
            OutputTail ignored = new OutputTail(1);
            greeting.awaitBriefly(ignored, ignored);
        }
        return started;
    }

    /** A lasting interpreter lives on after the code. Any other ends with it. */
    private StreamingProcess ask(
            String interpreter,
            CodeRequest code,
            Map<String, String> granted,
            PolicyVariables.Changes changes,
            boolean lasting)
            throws IOException, InterruptedException {
        Optional<String> stdin = code.takesInput()
                ? Optional.of(code.terminal().isPresent() ? "/dev/tty" : "/run/bulkhead/stdin-" + UUID.randomUUID())
                : Optional.empty();
        ObjectNode request = JsonNodeFactory.instance
                .objectNode()
                .put("code", code.source())
                .put("cwd", code.cwd().map(GuestPath::toString).orElse(null))
                .put("stdin", stdin.orElse("/dev/null"))
                .put("last", !lasting)
                .put("reseed", lasting && takeCopied());
        changes.set().forEach(request.putObject("env")::put);
        granted.forEach(request.withObjectProperty("env")::put);
        changes.unset().forEach(request.putArray("unset")::add);
        if (code.streamed().orElse(null) instanceof Streamed.Cell cell) {
            cell.ownVariables().forEach(request.putObject("cell")::put);
        }
        return session.agent().ask(interpreter, request + "\n", stdin);
    }

    @Override
    public void resume(Started code) {
        if (code.lasting()) {
            claim();
        }
    }

    @Override
    public boolean canInterrupt(Started code) {
        return code.lasting();
    }

    @Override
    public Outcome conclude(Started code, StreamingProcess.Exit exit, Consumer<String> notes) {
        if (code.lasting()) {
            release(Optional.of(code.process().group()).filter(unused -> exit.running()));
            if (!exit.running()) {
                notes.accept(name + " ended, so its variables are lost. The next call starts a new one.");
            }
        }
        return InterpreterReply.read(exit, redactor, notes);
    }

    @Override
    public void abandon(Started code) {
        if (code.lasting()) {
            release(Optional.empty());
        }
    }

    /** Returns whether the caller now has the lasting interpreter. */
    private synchronized boolean claim() {
        boolean free = !busy;
        busy = true;
        return free;
    }

    private synchronized void release(Optional<String> livingGroup) {
        busy = false;
        group = livingGroup;
    }

    synchronized Optional<String> group() {
        return group;
    }

    private synchronized boolean takeCopied() {
        boolean was = copied;
        copied = false;
        return was;
    }

    synchronized Optional<SavedInterpreter> save() {
        return group.map(living -> new SavedInterpreter(living, copied));
    }

    /** The random generator of a {@code copy} must not repeat the original's. */
    synchronized void load(SavedInterpreter saved, boolean copy) {
        group = Optional.of(saved.group());
        copied = copy || saved.copied();
    }
}
