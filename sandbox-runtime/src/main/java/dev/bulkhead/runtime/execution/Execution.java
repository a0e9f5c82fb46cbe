package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.guest.SuspendedException;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Task;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One piece of code, from finding its VM to its last report. */
public final class Execution implements Task {
    private static final Pattern INSTALLS =
            Pattern.compile("\\b(pip3?|uv|npm|npx|apt|apt-get)\\b.{0,40}\\b(install|add|ci|i|update)\\b");
    private static final ExecutionReport.Output NOTHING = new ExecutionReport.Output("", 0, false, false, Optional.empty());

    /** A sandbox's execute VM, lent to one piece of code. */
    public interface Lease extends AutoCloseable {
        ExecutionState bench();

        /** What the sandbox has to tell the caller, such as that it is new. */
        List<String> drainNotes();

        /** The code runs, and from here on the sandbox can be paused under it. */
        void started();

        @Override
        void close();
    }

    /** Finds or starts the VM, which may take as long as building a template. */
    public interface Lender {
        Lease lend(Consumer<String> progress) throws IOException, InterruptedException;
    }

    private interface Body {
        void run(Consumer<String> progress) throws IOException, InterruptedException;
    }

    private final String id;
    private final Requester requester;
    private final InputQueue input;
    private final List<String> notes = new ArrayList<>();
    private final CompletableFuture<Optional<ObjectNode>> paused = new CompletableFuture<>();
    private Body body = progress -> {};
    private Duration timeout = Duration.ZERO;
    private volatile @Nullable Run run;
    private volatile @Nullable ProcessOutput transcript;
    private volatile boolean begun;
    private volatile boolean pausable;
    private volatile boolean timedOut;
    private Run.@Nullable Outcome outcome;
    private Optional<String> signal = Optional.empty();

    private Execution(String id, Requester requester, TenantLimit unreadInput) {
        this.id = id;
        this.requester = requester;
        input = new InputQueue(unreadInput, requester.tenant());
    }

    public static Execution of(String id, Requester requester, TenantLimit unreadInput, CodeRequest code, Lender lender) {
        Execution execution = new Execution(id, requester, unreadInput);
        execution.timeout = code.timeout();
        code.stdin().filter(text -> !text.isEmpty()).ifPresent(execution.input::add);
        if (!code.background()) {
            execution.input.add("");
        }
        execution.body = progress -> execution.start(code, lender, progress);
        return execution;
    }

    static Execution follow(ExecutionState bench, String id, JsonNode saved, Runnable whenEnded) throws IOException {
        Requester requester = new Requester(
                bench.session.trail().scope().tenant(),
                saved.path("call").asText(),
                saved.path("token").asText());
        Execution execution = new Execution(id, requester, bench.session.unreadInput());
        ProcessOutput transcript = ProcessOutput.load(bench, saved.path("output").asText(), saved);
        saved.path("notes").forEach(note -> execution.note(note.asText()));
        Run run = Run.follow(bench, saved);
        execution.input.load(saved);
        execution.begin(run, transcript);
        Duration left = Duration.ofMillis(saved.path("millisLeft").asLong());
        Duration allowed = bench.session.tool().limits().backgroundTimeout();
        execution.timeout = left.compareTo(allowed) < 0
                ? Duration.ofMillis(saved.path("timeoutMillis").asLong(left.toMillis()))
                : allowed;
        execution.body = progress -> {
            try (AuditTrail.Stay unused = bench.session.trail().enter(requester.call())) {
                execution.await(
                        run, transcript, saved.path("output").asText(), left.compareTo(allowed) < 0 ? left : allowed);
            }
            whenEnded.run();
        };
        return execution;
    }

    public String id() {
        return id;
    }

    public Requester requester() {
        return requester;
    }

    Optional<String> group() {
        return Optional.ofNullable(run).map(started -> started.process().group());
    }

    /** Whether the code has been started. */
    public boolean hasStarted() {
        return begun;
    }

    @Override
    public boolean canBePaused() {
        return pausable;
    }

    @Override
    public void run(Consumer<String> progress) throws IOException, InterruptedException {
        try {
            body.run(progress);
        } finally {
            letGo();
        }
    }

    @Override
    public void discard() {
        input.discard();
    }

    @Override
    public void stoppedBecause(String cause) {
        note("The code was stopped because " + cause + ".");
    }

    /** An ended job is kept for its report, and must not keep its request or its VM's session with it. */
    private synchronized void letGo() {
        takeRefusals();
        body = progress -> {};
        run = null;
        input.discard();
    }

    private void takeRefusals() {
        Run started = run;
        if (started != null) {
            notes.addAll(started.bench().session.drainRefusals());
        }
    }

    private void start(CodeRequest code, Lender lender, Consumer<String> progress) throws IOException, InterruptedException {
        try (Lease lease = lender.lend(progress);
                AuditTrail.Stay unused = lease.bench().session.trail().enter(requester.call())) {
            ExecutionState bench = lease.bench();
            lease.drainNotes().forEach(this::note);
            ProcessOutput output = new ProcessOutput(bench, id);
            Run started;
            try {
                bench.session.refresh();
                if (bench.hasOthers(bench.limits.lastGroups())) {
                    bench.limits.explain(bench.session.agent().usage()).forEach(this::note);
                }
                started = Run.start(bench, code, this::note);
                begin(started, output);
            } catch (AgentFailure e) {
                throw Run.notStarted(e);
            } catch (IOException e) {
                throw bench.session.lost(e);
            }
            progress.accept("");
            lease.started();
            if (await(started, output, id, code.timeout()) > 0
                    && INSTALLS.matcher(code.source()).find()) {
                bench.session
                        .packageCache()
                        .ifPresentOrElse(
                                cache -> cache.drainWithheld().forEach(this::note),
                                () -> noteHowToInstall(bench.session.tool()));
            }
        }
    }

    private void noteHowToInstall(ToolPolicy tool) {
        note("To install packages, use the install_package tool"
                + (tool.egress().allow().isEmpty() ? ": this VM has no network." : "."));
    }

    private void begin(Run started, ProcessOutput output) {
        transcript = output;
        run = started;
        pausable = !started.bench().session.tool().ephemeral();
        begun = true;
        started.bench().running.add(this);
        started.bench().tokenGroups.add(requester.token(), started.process().group());
        input.connect(started.process());
    }

    /** Returns the exit code, or -1 if the sandbox was paused first. */
    private int await(Run started, ProcessOutput output, String outputName, Duration left) throws IOException {
        ExecutionState bench = started.bench();
        long deadline = System.nanoTime() + left.toNanos();
        ProcessTerminator stopper = new ProcessTerminator(started);
        Future<?> timer = Threads.after(left, () -> {
            timedOut = true;
            stopper.stop();
        });
        try (GuestProcess process = started.process()) {
            GuestProcess.Exit exit = awaitExit(process, output, stopper);
            timer.cancel(false);
            stopper.dismiss();
            output.close();
            return conclude(started, exit);
        } catch (SuspendedException e) {
            ObjectNode saved = JsonNodeFactory.instance
                    .objectNode()
                    .put("id", id)
                    .put("call", requester.call())
                    .put("token", requester.token())
                    .put("output", outputName)
                    .put("timeoutMillis", timeout.toMillis())
                    .put("millisLeft", stopper.wasUsed() ? 0 : Math.max(0, (deadline - System.nanoTime()) / 1_000_000));
            started.save(saved);
            input.save(saved);
            output.save(saved);
            drainNotes().forEach(saved.putArray("notes")::add);
            note("The sandbox was paused. The code goes on when the sandbox is next used, as by a call to job.");
            paused.complete(Optional.of(saved));
            return -1;
        } catch (IOException e) {
            started.abandon();
            output.close();
            throw e instanceof AgentFailure failure ? Run.notStarted(failure) : bench.session.lost(e);
        } finally {
            timer.cancel(false);
            stopper.dismiss();
            bench.running.remove(this);
            paused.complete(Optional.empty());
        }
    }

    /** An interrupt stops the code, and the wait then goes on for the last of its output. */
    private static GuestProcess.Exit awaitExit(GuestProcess process, ProcessOutput output, ProcessTerminator stopper)
            throws IOException {
        while (true) {
            try {
                return process.await(output.stdout, output.stderr);
            } catch (InterruptedException e) {
                Threads.start(stopper::stop);
            }
        }
    }

    private int conclude(Run started, GuestProcess.Exit exit) {
        if (timedOut) {
            note("The code was stopped at its time-out of " + Durations.format(timeout)
                    + (started.bench().session.tool().name().isBuiltIn()
                            ? " (timeout_seconds, at most limits.timeout or limits.background-timeout)."
                            : " (limits.timeout)."));
        }
        Run.Outcome ended = started.conclude(exit, this::note);
        try {
            started.bench().limits.explain(exit.usage()).forEach(this::note);
        } catch (IOException | InterruptedException e) {
            // The code's result stands. The next call finds out what has become of the VM.
        }
        synchronized (this) {
            signal = Signals.name(exit.signal());
            outcome = ended;
        }
        return ended.exitCode();
    }

    /** What is needed to follow the code later, or nothing if it ended before the suspension. */
    Optional<ObjectNode> awaitPause() {
        return paused.join();
    }

    private synchronized void note(String sentence) {
        notes.add(sentence);
    }

    private synchronized List<String> drainNotes() {
        takeRefusals();
        List<String> told = List.copyOf(notes);
        notes.clear();
        return told;
    }

    @Override
    public boolean isPaused() {
        return paused.getNow(Optional.empty()).isPresent();
    }

    @Override
    public synchronized Map<String, Object> outcome() {
        return outcome == null ? Map.of() : Map.of("exit_code", outcome.exitCode(), "timed_out", timedOut);
    }

    @Override
    public boolean hasNews() {
        ProcessOutput output = transcript;
        return output != null && output.hasNews();
    }

    @Override
    public void input(String text) {
        input.add(text);
    }

    /** Lets running code see what has changed in its shared folders. */
    public void refresh() throws InterruptedException {
        Run started = run;
        try {
            if (started != null && !paused.isDone()) {
                started.bench().session.refresh();
            }
        } catch (IOException e) {
            // The job reports what has become of its VM.
        }
    }

    @Override
    public synchronized ExecutionReport report(Optional<String> job, String status) {
        ProcessOutput output = transcript;
        List<ExecutionReport.Output> streams = output == null ? List.of(NOTHING, NOTHING) : output.take(job.isEmpty());
        if (!begun && !status.isEmpty()) {
            notes.add("The code has not started yet. " + status + ".");
        }
        List<String> told = drainNotes();
        Run.Outcome ended = job.isEmpty() ? outcome : null;
        if (ended == null) {
            return new ExecutionReport(
                    OptionalInt.empty(), Optional.empty(), false, streams.get(0), streams.get(1), List.of(), told, job);
        }
        outcome = new Run.Outcome(ended.exitCode(), List.of());
        return new ExecutionReport(
                OptionalInt.of(ended.exitCode()),
                signal,
                timedOut,
                streams.get(0),
                streams.get(1),
                ended.images(),
                told,
                job);
    }
}
