package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Runs code in a bash that has the {@link Shell}'s state. That is the last call's bash, if it still waits and nothing
 * sets it apart from a new one. Otherwise a new one loads the state.
 */
final class BashRunner implements LanguageRunner {
    /** A waiting bash runs code from inside a loop, which these words could leave. */
    private static final Pattern LEAVES_LOOPS = Pattern.compile("\\b(break|continue)\\b");

    private record Waiting(String group, ShellState state, Map<String, String> granted) {}

    private final Agent agent;
    private final GuestEnvironment environment;
    private final PolicyVariables variables;
    private final Shell shell;
    private final int user;

    /** By group, each running bash that may stay, with the state that it started from. */
    private final Map<String, Waiting> candidates = new ConcurrentHashMap<>();

    /** A pause forgets it, so no fork repeats the original's $RANDOM and no bash outlasts its policy. */
    private final AtomicReference<@Nullable Waiting> waiting = new AtomicReference<>();

    BashRunner(ToolSession session, GuestEnvironment environment, PolicyVariables variables, Shell shell) {
        agent = session.agent();
        user = GuestEnvironment.user(session.tool());
        this.environment = environment;
        this.variables = variables;
        this.shell = shell;
    }

    @Override
    public Started start(CodeRequest code, Consumer<String> notes) throws IOException, InterruptedException {
        Map<String, String> granted = environment.granted();
        Shell.Launch launch = shell.launch(code, environment.defaults(code), granted, variables, user);
        if (!launch.mayStay()) {
            StreamingProcess process = code.terminal().isPresent()
                    ? agent.start(launch.command(), code.terminal().get())
                    : agent.start(launch.command(), code.takesInput());
            return new Started(process, !code.background(), launch.version());
        }
        String group = Agent.newGroup();
        Threads.Step<StreamingProcess> anew = () -> agent.startReusable(launch.command(), group);
        Waiting last = LEAVES_LOOPS.matcher(code.source()).find() ? null : waiting.getAndSet(null);
        StreamingProcess process = last != null
                        && last.state().equals(launch.state())
                        && last.granted().equals(granted)
                ? new Rerun(agent.rerun(last.group(), group, Shell.nextScript(code, launch.state())), anew)
                : anew.run();
        candidates.put(group, new Waiting(group, launch.state(), granted));
        return new Started(process, true, launch.version());
    }

    @Override
    public Outcome conclude(Started code, StreamingProcess.Exit exit, Consumer<String> notes) {
        Optional<ShellState> left =
                shell.conclude(code.stateVersion(), code.lasting(), exit.code(), exit.reply(), notes);
        Waiting started = candidates.remove(code.process().group());
        if (started != null
                && exit.running()
                && (left.isPresent() || exit.reply().equals(Shell.UNCHANGED))) {
            waiting.set(new Waiting(started.group(), left.orElse(started.state()), started.granted()));
        }
        return new Outcome(exit.code(), List.of());
    }

    @Override
    public void abandon(Started code) {
        candidates.remove(code.process().group());
    }
}
