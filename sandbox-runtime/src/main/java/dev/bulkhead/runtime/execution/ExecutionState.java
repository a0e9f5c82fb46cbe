package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What lasts between calls in one execute VM: the shell's state, the interpreters and the running code. */
public final class ExecutionState {
    /** The field of a saved job that holds the input which the guest does not have yet. It can be large. */
    public static final String UNREAD_INPUT = "input";

    final ToolSession session;
    final OutputFolder outputs;
    final Optional<Redactor> redactor;
    final GuestEnvironment environment;
    final PolicyVariables variables;
    final LimitNotes limits;
    final Interpreters interpreters;
    final Shell shell;
    final TokenGroups tokenGroups = new TokenGroups();
    final Set<Execution> running = ConcurrentHashMap.newKeySet();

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
        interpreters = new Interpreters(session.agent());
        shell = new Shell(shellState);
    }

    /** A {@code copy} is a fork or a restored snapshot. */
    public static ExecutionState load(
            ToolSession session, OutputFolder outputs, Optional<Redactor> redactor, JsonNode saved, boolean copy)
            throws IOException, InterruptedException {
        ExecutionState bench =
                new ExecutionState(session, outputs, redactor, saved.path("shell").asText());
        bench.interpreters.load(saved.path("interpreters"), copy);
        bench.variables.load(saved.path("variables"));
        bench.tokenGroups.load(saved.path("tokens"));
        bench.limits.skip(session.agent().usage());
        return bench;
    }

    public ToolSession session() {
        return session;
    }

    /** Whether any process of the user's runs. An interpreter that waits for code does not count. */
    public boolean hasProcesses() throws IOException, InterruptedException {
        return !running.isEmpty() || hasOthers(session.agent().usage().groups());
    }

    boolean hasOthers(Map<String, Integer> groups) {
        return groups.entrySet().stream()
                .anyMatch(group -> group.getValue() > (interpreters.isInterpreter(group.getKey()) ? 1 : 0));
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

    /** Suspends the agent, and describes this bench with the code that was running on it. */
    public ObjectNode suspend() throws IOException, InterruptedException {
        List<Execution> interrupted = List.copyOf(running);
        session.agent().suspend();
        ObjectNode saved = JsonNodeFactory.instance.objectNode();
        ArrayNode jobs = saved.putArray("jobs");
        for (Execution execution : interrupted) {
            execution.awaitPause().ifPresent(jobs::add);
        }
        interpreters.save(saved.putObject("interpreters"));
        variables.save(saved.putObject("variables"));
        tokenGroups.save(saved.putObject("tokens"));
        return saved.put("shell", shell.state());
    }

    public static List<String> jobIds(JsonNode saved) {
        List<String> ids = new ArrayList<>();
        saved.path("jobs").forEach(job -> ids.add(job.path("id").asText()));
        return ids;
    }

    /** Takes up the code that was running at the suspension. In a {@code copy} it gets new job ids. */
    public List<Execution> follow(JsonNode saved, boolean copy, Runnable whenEnded) throws IOException {
        List<Execution> followed = new ArrayList<>();
        for (JsonNode job : saved.path("jobs")) {
            followed.add(
                    Execution.follow(this, copy ? Jobs.newId() : job.path("id").asText(), job, whenEnded));
        }
        return followed;
    }
}
