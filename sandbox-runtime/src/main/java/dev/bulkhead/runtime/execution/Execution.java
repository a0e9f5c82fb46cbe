package dev.bulkhead.runtime.execution;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.execution.SavedExecutions.SavedJob;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.guest.SuspendedException;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** One piece of code, from its start to its last report. Its job calls {@link #start} and then {@link #await}. */
public final class Execution implements Task {

    /**
     * The code in its VM.
     *
     * @param timeout all that it was allowed
     * @param left what a pause has left of that
     */
    private record Running(
            ExecutionState state,
            Language language,
            LanguageRunner runner,
            LanguageRunner.Started code,
            Duration timeout,
            Duration left) {}

    record Paused(SavedJob job, List<byte[]> unreadInput) {}

    private final String id;
    private final Requester requester;
    private final InputQueue input;
    private final boolean onTerminal;
    private final List<String> notes = new ArrayList<>();
    private final CompletableFuture<Optional<Paused>> paused = new CompletableFuture<>();
    private volatile @Nullable Running running;
    private volatile @Nullable ProcessOutput output;
    private volatile boolean pausable;
    private volatile boolean timedOut;
    private PackageHints hints = PackageHints.NONE;
    private LanguageRunner.@Nullable Outcome outcome;
    private Optional<String> signal = Optional.empty();

    private Execution(String id, Requester requester, TenantLimit unreadInput, boolean onTerminal) {
        this.id = id;
        this.onTerminal = onTerminal;
        this.requester = requester;
        input = new InputQueue(unreadInput, requester.tenant());
    }

    /** It takes input from now on, though its VM may be long in starting. */
    public static Execution of(Requester requester, TenantLimit unreadInput, CodeRequest code) {
        Execution execution = new Execution(
                Jobs.newId(),
                requester,
                unreadInput,
                code.terminal().isPresent() && code.streamed().isEmpty());
        code.stdin().filter(text -> !text.isEmpty()).ifPresent(execution::input);
        if (!code.background() && code.terminal().isEmpty()) {
            execution.input.add("");
        }
        return execution;
    }

    public void start(ExecutionState state, CodeRequest code) throws InterruptedException {
        hints = PackageHints.of(code.source());
        try {
            state.prepare(this::note);
            if (state.hasOthers(state.limits.lastGroups())) {
                state.limits.explain(state.session.agent().usage()).forEach(this::note);
            }
            LanguageRunner runner = state.runnerOf(code);
            LanguageRunner.Started started = runner.start(code, this::note);
            ProcessOutput streams = new ProcessOutput(state, id);
            if (onTerminal) {
                streams.useTerminal(state, started.process().group(), input::offer);
            }
            code.streamed()
                    .ifPresent(streamed -> streams.streamTo(new StreamedOutput(
                            state,
                            id,
                            StreamedJob.of(
                                    streamed,
                                    started.process().pid(),
                                    code.terminal().isPresent()))));
            begin(new Running(state, code.language(), runner, started, code.timeout(), code.timeout()), streams);
            streams.streamed().ifPresent(live -> live.tell(follower -> follower.started(live.job.pid())));
        } catch (IOException e) {
            throw state.failure(e);
        }
    }

    /** In place of {@link #start}, for code that {@link #awaitPause} described. */
    static Execution resume(ExecutionState state, String id, SavedJob saved, List<byte[]> unreadInput)
            throws IOException {
        Requester requester = new Requester(state.session.trail().scope().tenant(), saved.call(), saved.token());
        Execution execution = new Execution(
                id, requester, state.session.unreadInput(), saved.screen().isPresent());
        ProcessOutput output = ProcessOutput.load(state, saved.streams());
        if (saved.screen().isPresent()) {
            output.useTerminal(state, saved.group(), execution.input::offer)
                    .load(saved.screen().get());
        }
        saved.notes().forEach(execution::note);
        Language language = saved.language();
        LanguageRunner.Started started = new LanguageRunner.Started(
                state.session.agent().follow(saved.group(), saved.inputSent()), saved.lasting(), saved.shell());
        saved.streamed().ifPresent(job -> output.streamTo(new StreamedOutput(state, id, job)));
        LanguageRunner runner = saved.streamed()
                .map(job -> state.runnerOf(language, job.context()))
                .orElseGet(() -> state.runnerOf(language));
        runner.resume(started);
        execution.input.load(new InputQueue.Remainder(saved.inputOpen(), saved.inputSent(), unreadInput));
        Duration left = Duration.ofMillis(saved.millisLeft());
        Duration timeout = Duration.ofMillis(saved.timeoutMillis().orElse(saved.millisLeft()));
        Duration allowed = state.session.tool().limits().backgroundTimeout();
        boolean shortened = left.compareTo(allowed) >= 0;
        execution.begin(
                new Running(
                        state, language, runner, started, shortened ? allowed : timeout, shortened ? allowed : left),
                output);
        return execution;
    }

    private void begin(Running run, ProcessOutput streams) {
        running = run;
        pausable = !run.state().session.tool().ephemeral();
        output = streams;
        run.state().running.add(this);
        run.state().runsFor(requester, run.code().process().group());
        input.connect(run.code().process());
    }

    /** Returns when the code has ended, or its sandbox is being paused. An interrupt stops the code. */
    public void await() throws IOException {
        Running run = requireNonNull(running);
        ProcessOutput streams = requireNonNull(output);
        long deadline = System.nanoTime() + run.left().toNanos();
        ProcessTerminator terminator = new ProcessTerminator(
                run.code().process(),
                run.runner().canInterrupt(run.code()),
                run.state().session.agent()::end);
        terminator.whenUsed(streams::hurry);
        Future<?> timer = Threads.after(id + "-time-out", run.left(), () -> {
            timedOut = true;
            terminator.stop();
        });
        try (StreamingProcess unused = run.code().process()) {
            StreamingProcess.Exit exit = terminator.await(streams.stdout(), streams.stderr());
            timer.cancel(false);
            terminator.dismiss();
            streams.close();
            streams.streamed().ifPresent(live -> live.tell(follower -> follower.replied(exit.reply())));
            conclude(run, exit);
        } catch (SuspendedException e) {
            long millisLeft = terminator.wasUsed() ? 0 : Math.max(0, (deadline - System.nanoTime()) / 1_000_000);
            Paused saved = save(run, streams, millisLeft);
            note("The sandbox was paused. The code goes on when the sandbox is next used, as by a call to job.");
            paused.complete(Optional.of(saved));
        } catch (IOException e) {
            run.runner().abandon(run.code());
            streams.close();
            throw run.state().failure(e);
        } finally {
            timer.cancel(false);
            terminator.dismiss();
            run.state().running.remove(this);
            paused.complete(Optional.empty());
        }
    }

    private void conclude(Running run, StreamingProcess.Exit exit) {
        ToolSession session = run.state().session;
        if (timedOut) {
            note("The code was stopped at its time-out of " + Durations.format(run.timeout())
                    + (session.tool().name().isBuiltIn()
                            ? " (timeout_seconds, at most limits.timeout or limits.background-timeout)."
                            : " (limits.timeout)."));
        }
        LanguageRunner.Outcome ended = run.runner().conclude(run.code(), exit, this::note);
        try {
            run.state().limits.explain(exit.usage()).forEach(this::note);
        } catch (IOException | InterruptedException e) {
            // The code's result stands. The next call finds out what has become of the VM.
        }
        if (ended.exitCode() > 0) {
            hints.afterFailure(session).forEach(this::note);
        }
        synchronized (this) {
            signal = Signals.name(exit.signal());
            outcome = ended;
        }
    }

    private Paused save(Running run, ProcessOutput streams, long millisLeft) throws IOException {
        InputQueue.Remainder remainder = input.save();
        SavedJob job = new SavedJob(
                id,
                requester.call(),
                requester.token(),
                OptionalLong.of(run.timeout().toMillis()),
                millisLeft,
                run.code().process().group(),
                run.language(),
                run.code().lasting(),
                run.code().stateVersion(),
                remainder.open(),
                remainder.sentBytes(),
                streams.save(),
                drainNotes(),
                streams.terminal().map(TerminalOutput::save),
                streamed());
        return new Paused(job, remainder.unread());
    }

    void expectPause() {
        Optional.ofNullable(output).ifPresent(ProcessOutput::hurry);
    }

    /** What is needed to resume the code, or nothing if it ended before the suspension. */
    Optional<Paused> awaitPause() {
        return paused.join();
    }

    public String id() {
        return id;
    }

    public Requester requester() {
        return requester;
    }

    Optional<String> group() {
        return Optional.ofNullable(running).map(run -> run.code().process().group());
    }

    public boolean hasStarted() {
        return output != null;
    }

    /** Adds a sentence to the next report. */
    public synchronized void note(String sentence) {
        notes.add(sentence);
    }

    private synchronized List<String> drainNotes() {
        takeRefusals();
        List<String> told = List.copyOf(notes);
        notes.clear();
        return told;
    }

    private void takeRefusals() {
        Running run = running;
        if (run != null) {
            notes.addAll(run.state().session.drainRefusals());
        }
    }

    public Optional<StreamedJob> streamed() {
        return Optional.ofNullable(output).flatMap(ProcessOutput::streamed).map(live -> live.job);
    }

    /** Something that is done to a running program, which has that process group. */
    public interface Control {
        void apply(ToolSession session, String group) throws IOException, InterruptedException;
    }

    /** Does nothing unless the code runs. */
    public void control(Control step) throws InterruptedException {
        Running run = running;
        try {
            if (run != null && !paused.isDone()) {
                step.apply(run.state().session, run.code().process().group());
            }
        } catch (IOException e) {
            // The job reports what has become of its VM.
        }
    }

    @Override
    public boolean canBePaused() {
        return pausable;
    }

    @Override
    public boolean isPaused() {
        return paused.getNow(Optional.empty()).isPresent();
    }

    @Override
    public void stoppedBecause(String cause) {
        note("The code was stopped because " + cause + ".");
    }

    @Override
    public synchronized void release() {
        takeRefusals();
        running = null;
        input.discard();
    }

    @Override
    public synchronized Map<String, Object> outcome() {
        return outcome == null ? Map.of() : Map.of("exit_code", outcome.exitCode(), "timed_out", timedOut);
    }

    @Override
    public boolean hasNews() {
        ProcessOutput streams = output;
        return streams != null && streams.hasNews();
    }

    @Override
    public void input(String text) {
        terminal().ifPresent(TerminalOutput::noteActivity);
        input.add(onTerminal ? TerminalOutput.keys(text) : text);
    }

    /** As they are. No bytes close the input. */
    public void input(byte[] bytes) {
        input.add(bytes);
    }

    private Optional<TerminalOutput> terminal() {
        return Optional.ofNullable(output).flatMap(ProcessOutput::terminal);
    }

    @Override
    public boolean hasTerminal() {
        return onTerminal;
    }

    @Override
    public boolean needsAttention() {
        return terminal().filter(TerminalOutput::needsAttention).isPresent();
    }

    @Override
    public synchronized ExecutionReport report(Optional<String> job, String status) {
        ProcessOutput streams = output;
        if (job.isPresent() && terminal().filter(TerminalOutput::awaitsInput).isPresent()) {
            notes.add(ExecutionReport.AWAITS_INPUT);
        }
        List<ExecutionReport.Output> taken =
                streams == null ? Collections.nCopies(2, ExecutionReport.Output.NOTHING) : streams.take(job.isEmpty());
        if (streams == null && !status.isEmpty()) {
            notes.add("The code has not started yet. " + status + ".");
        }
        LanguageRunner.Outcome ended = job.isEmpty() ? outcome : null;
        if (ended == null) {
            return new ExecutionReport(
                    OptionalInt.empty(),
                    Optional.empty(),
                    false,
                    taken.get(0),
                    taken.get(1),
                    List.of(),
                    drainNotes(),
                    job);
        }
        outcome = new LanguageRunner.Outcome(ended.exitCode(), List.of());
        return new ExecutionReport(
                OptionalInt.of(ended.exitCode()),
                signal,
                timedOut,
                taken.get(0),
                taken.get(1),
                ended.images(),
                drainNotes(),
                job);
    }
}
