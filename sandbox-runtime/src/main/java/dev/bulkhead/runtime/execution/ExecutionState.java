package dev.bulkhead.runtime.execution;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.runtime.execution.SavedExecutions.SavedContext;
import dev.bulkhead.runtime.execution.SavedExecutions.SavedInterpreter;
import dev.bulkhead.runtime.execution.SavedExecutions.SavedJob;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** What lasts between calls in one execute VM: the shell's state, the interpreters and the running code. */
public final class ExecutionState {
    /** {@code unreadInput} is what the guest does not have yet, by job id. It can be large, so it is stored apart. */
    public record Suspended(SavedExecutions executions, Map<String, List<byte[]>> unreadInput) {}

    final ToolSession session;
    final OutputFolder outputs;
    final Optional<Redactor> redactor;
    final LimitNotes limits;
    private final TokenGroups tokenGroups = new TokenGroups();
    final Set<Execution> running = ConcurrentHashMap.newKeySet();
    private final GuestEnvironment environment;
    private final PolicyVariables variables;
    private final Shell shell;
    private final List<InterpreterRunner> interpreters;
    private final LanguageRunner programs;
    private final LanguageRunner commands;
    private final Map<String, ContextRunner> contexts = new ConcurrentHashMap<>();
    private final Map<Language, LanguageRunner> runners = new EnumMap<>(Language.class);

    public ExecutionState(ToolSession session, OutputFolder outputs, Optional<Redactor> redactor) {
        this(session, outputs, redactor, "");
    }

    private ExecutionState(ToolSession session, OutputFolder outputs, Optional<Redactor> redactor, String shellState) {
        this.session = session;
        this.outputs = outputs;
        this.redactor = redactor;
        environment = new GuestEnvironment(session);
        variables = new PolicyVariables(session.tool().environment());
        limits = new LimitNotes(session);
        shell = new Shell(shellState);
        programs = new ProgramRunner(session, environment);
        commands = new CommandRunner(session, environment);
        interpreters = Stream.of(InterpreterProgram.PYTHON, InterpreterProgram.NODE)
                .map(program -> new InterpreterRunner(program, session, environment, variables, redactor))
                .toList();
        runners.put(Language.BASH, new BashRunner(session, environment, variables, shell));
        interpreters.forEach(interpreter -> runners.put(interpreter.language(), interpreter));
    }

    /** What any code needs done before it starts. */
    void prepare(Consumer<String> notes) throws IOException, InterruptedException {
        session.refresh();
        environment.nameUser();
        environment.allowSudo(notes);
    }

    LanguageRunner runnerOf(CodeRequest code) {
        if (code.streamed().isPresent()) {
            return runnerOf(code.language(), code.streamed().get() instanceof Streamed.Cell cell ? cell.context() : "");
        }
        return code.launch().isPresent() ? programs : runnerOf(code.language());
    }

    /** For streamed code. A command has no context. */
    LanguageRunner runnerOf(Language language, String context) {
        return context.isEmpty()
                ? commands
                : contexts.computeIfAbsent(
                        context,
                        id -> new ContextRunner(
                                this, environment, new SavedContext(language, Optional.empty(), ""), false));
    }

    /** Forgets a context, and kills its interpreter. */
    public void endContext(String id) throws InterruptedException {
        Optional<String> group = Optional.ofNullable(contexts.remove(id)).flatMap(ContextRunner::group);
        try {
            if (group.isPresent()) {
                session.agent().kill(group.get());
            }
        } catch (IOException e) {
            throw failure(e);
        }
    }

    LanguageRunner runnerOf(Language language) {
        return requireNonNull(runners.get(language));
    }

    /** A {@code copy} is a fork or a restored snapshot. */
    public static ExecutionState load(
            ToolSession session, OutputFolder outputs, Optional<Redactor> redactor, SavedExecutions saved, boolean copy)
            throws IOException, InterruptedException {
        ExecutionState state = new ExecutionState(session, outputs, redactor, saved.shell());
        for (InterpreterRunner interpreter : state.interpreters) {
            Optional.ofNullable(saved.interpreters().get(interpreter.language()))
                    .ifPresent(own -> interpreter.load(own, copy));
        }
        saved.contexts()
                .forEach((id, context) ->
                        state.contexts.put(id, new ContextRunner(state, state.environment, context, copy)));
        state.variables.load(saved.variables());
        state.tokenGroups.load(saved.tokens());
        state.limits.skip(session.agent().usage());
        return state;
    }

    public ToolSession session() {
        return session;
    }

    /** Whether any process of the user's runs. An interpreter that waits for code does not count. */
    public boolean hasProcesses() throws IOException, InterruptedException {
        return !running.isEmpty() || hasOthers(session.agent().usage().groups());
    }

    /** What that process group does from now on is the requester's doing. */
    void runsFor(Requester requester, String group) {
        tokenGroups.add(requester.token(), group);
        session.trail().attribute(group, requester.call());
    }

    boolean hasOthers(Map<String, Integer> groups) {
        return groups.entrySet().stream().anyMatch(group -> group.getValue() > (isInterpreter(group.getKey()) ? 1 : 0));
    }

    private boolean isInterpreter(String group) {
        return Stream.concat(
                        interpreters.stream().map(InterpreterRunner::group),
                        contexts.values().stream().map(ContextRunner::group))
                .anyMatch(Optional.of(group)::equals);
    }

    /** The stored tokens whose code may have left processes here. */
    public Set<String> tokens() {
        return tokenGroups.tokens();
    }

    /** Kills all that the token's code has left, and each interpreter that has run it. Returns whether there was any. */
    public boolean killProcessesOf(String token) throws IOException, InterruptedException {
        Set<String> living = new HashSet<>(tokenGroups.remove(token));
        if (!living.isEmpty()) {
            living.retainAll(session.agent().usage().groups().keySet());
        }
        for (String group : living) {
            session.agent().kill(group);
        }
        return !living.isEmpty();
    }

    /** Keeps the record of who started what from growing with each call. */
    public void forgetEndedProcesses() throws IOException, InterruptedException {
        Set<String> ended = new HashSet<>(tokenGroups.dueForTidying());
        if (!ended.isEmpty()) {
            // The guest may not have heard yet of a program that has just been started.
            running.forEach(execution -> execution.group().ifPresent(ended::remove));
            ended.removeAll(session.agent().usage().groups().keySet());
            tokenGroups.forget(ended);
        }
    }

    /** Suspends the agent, and describes this state with the code that was running. */
    public Suspended suspend() throws IOException, InterruptedException {
        List<Execution> interrupted = List.copyOf(running);
        interrupted.forEach(Execution::expectPause);
        session.agent().suspend();
        List<SavedJob> jobs = new ArrayList<>();
        Map<String, List<byte[]>> unreadInput = new HashMap<>();
        for (Execution execution : interrupted) {
            execution.awaitPause().ifPresent(paused -> {
                jobs.add(paused.job());
                unreadInput.put(execution.id(), paused.unreadInput());
            });
        }
        unreadInput.values().removeIf(List::isEmpty);
        Map<Language, SavedInterpreter> lasting = new EnumMap<>(Language.class);
        interpreters.forEach(each -> each.save().ifPresent(saved -> lasting.put(each.language(), saved)));
        Map<String, SavedContext> saved = new HashMap<>();
        contexts.forEach((id, context) -> saved.put(id, context.save()));
        return new Suspended(
                new SavedExecutions(jobs, lasting, variables.save(), tokenGroups.save(), shell.state(), saved),
                unreadInput);
    }

    /** Takes up the code that was running at the suspension. In a {@code copy} it gets new job ids. */
    public List<Execution> resume(Suspended saved, boolean copy) throws IOException {
        List<Execution> resumed = new ArrayList<>();
        for (SavedJob job : saved.executions().jobs()) {
            List<byte[]> unreadInput = saved.unreadInput().getOrDefault(job.id(), List.of());
            resumed.add(Execution.resume(this, copy ? Jobs.newId() : job.id(), job, unreadInput));
        }
        return resumed;
    }

    /** What a failure to start or follow code means to its caller. */
    Fault failure(IOException cause) {
        if (!(cause instanceof AgentFailure refusal)) {
            return session.lost(cause);
        }
        return new Fault(
                Fault.Code.VM_FAILED,
                refusal.isFromOlderAgent()
                        ? "This sandbox's VM was started by an earlier Bulkhead, which had no terminals. Use a new sandbox."
                        : "The code could not be started: " + cause.getMessage()
                                + ". If the VM is short of memory or processes, kill a job or delete the sandbox.",
                cause);
    }
}
