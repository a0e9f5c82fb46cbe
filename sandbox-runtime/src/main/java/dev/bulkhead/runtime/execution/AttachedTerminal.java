package dev.bulkhead.runtime.execution;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.guest.PseudoTerminal;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.guest.SuspendedException;
import dev.bulkhead.runtime.guest.TerminalSize;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * bash code on a terminal whose raw output streams to someone, who types into it and resizes it. It starts from the
 * shell's state and changes nothing of it. Any thread may type and resize, also before the code has started.
 */
public final class AttachedTerminal implements Task {
    private record Attachment(ExecutionState state, StreamingProcess process) {}

    private final String id = Jobs.newId();
    private final String source;
    private final Requester requester;
    private final TenantLimit unreadInput;
    private final OutputStream display;
    private final List<String> notes = new CopyOnWriteArrayList<>();
    private InputQueue input;
    private volatile TerminalSize size;
    private volatile @Nullable Attachment attachment;
    private volatile boolean pausable;
    private volatile boolean timedOut;
    private volatile StreamingProcess.@Nullable Exit exit;
    private Duration timeout = Duration.ZERO;
    private long deadline;

    /** {@code display} gets the output without secrets. While it blocks, so does the program. */
    public AttachedTerminal(
            String source, Requester requester, TenantLimit unreadInput, TerminalSize size, OutputStream display) {
        this.source = source;
        this.requester = requester;
        this.unreadInput = unreadInput;
        this.size = size;
        this.display = display;
        input = new InputQueue(unreadInput, requester.tenant());
    }

    public String id() {
        return id;
    }

    /** It never waits for the program to read. */
    public synchronized void type(byte[] keys) {
        if (keys.length > 0) {
            input.add(keys);
        }
    }

    public void resize(TerminalSize newSize) throws InterruptedException {
        size = newSize;
        Attachment now = attachment;
        try {
            if (now != null) {
                now.state().session.agent().resize(now.process().group(), newSize);
            }
        } catch (IOException e) {
            // It is told again after a suspension, and await reports any other end.
        }
    }

    public void note(String sentence) {
        notes.add(sentence);
    }

    public void start(ExecutionState state) throws InterruptedException {
        timeout = state.session.tool().limits().backgroundTimeout();
        deadline = System.nanoTime() + timeout.toNanos();
        CodeRequest code = new CodeRequest(
                source,
                Language.BASH,
                Optional.empty(),
                Optional.empty(),
                timeout,
                true,
                Optional.empty(),
                Optional.of(new PseudoTerminal(size, 0, true)),
                Optional.empty());
        try {
            state.prepare(this::note);
            StreamingProcess process =
                    state.runnerOf(code).start(code, this::note).process();
            state.runsFor(requester, process.group());
            pausable = !state.session.tool().ephemeral();
            attach(state, process);
        } catch (IOException e) {
            throw state.failure(e);
        }
    }

    /** Goes on after {@link #await} has returned false, in the VM as it has been resumed. */
    public void follow(ExecutionState state) throws InterruptedException {
        InputQueue.Remainder remainder;
        synchronized (this) {
            remainder = input.save();
            input.discard();
            input = new InputQueue(unreadInput, requester.tenant());
            input.load(remainder);
        }
        try {
            attach(
                    state,
                    state.session
                            .agent()
                            .follow(requireNonNull(attachment).process().group(), remainder.sentBytes()));
        } catch (IOException e) {
            throw state.failure(e);
        }
    }

    private void attach(ExecutionState state, StreamingProcess process) throws InterruptedException {
        attachment = new Attachment(state, process);
        synchronized (this) {
            input.connect(process);
        }
        try {
            resize(size);
        } catch (InterruptedException e) {
            process.close();
            throw e;
        }
    }

    /** Returns true at the code's end, and false if its VM is suspended. An interrupt kills all that it has started. */
    public boolean await() throws IOException {
        Attachment now = requireNonNull(attachment);
        ToolSession session = now.state().session;
        OutputStream output = now.state()
                .redactor
                .<OutputStream>map(redactor -> new LiveRedaction(redactor, display))
                .orElse(display);
        ProcessTerminator terminator = new ProcessTerminator(now.process(), false, session.agent()::end);
        Future<?> timer = Threads.after(id + "-time-out", Duration.ofNanos(deadline - System.nanoTime()), () -> {
            timedOut = true;
            terminator.stop();
        });
        try (StreamingProcess process = now.process();
                AuditTrail.Stay unused = session.trail().enter(requester.call())) {
            exit = terminator.await(output, output);
            now.state()
                    .runnerOf(Language.BASH)
                    .conclude(new LanguageRunner.Started(process, false, ""), exit, this::note);
            notes.addAll(session.drainRefusals());
        } catch (SuspendedException e) {
            return false;
        } catch (IOException e) {
            throw now.state().failure(e);
        } finally {
            timer.cancel(false);
            terminator.dismiss();
            output.flush();
        }
        if (timedOut) {
            note("The terminal was closed at its time-out of " + Durations.format(timeout)
                    + " (limits.background-timeout).");
        }
        return true;
    }

    @Override
    public boolean canBePaused() {
        return pausable;
    }

    @Override
    public void stoppedBecause(String cause) {
        note("The terminal was closed because " + cause + ".");
    }

    @Override
    public synchronized void release() {
        attachment = null;
        input.discard();
    }

    /** It has no output, so that no other caller reads what a person does. */
    @Override
    public ExecutionReport report(Optional<String> job, String status) {
        Optional<StreamingProcess.Exit> ended = Optional.ofNullable(exit);
        return new ExecutionReport(
                ended.map(last -> OptionalInt.of(last.code())).orElse(OptionalInt.empty()),
                ended.flatMap(last -> Signals.name(last.signal())),
                timedOut,
                ExecutionReport.Output.NOTHING,
                ExecutionReport.Output.NOTHING,
                List.of(),
                job.isPresent() ? List.of("This job is a person's terminal.") : List.copyOf(notes),
                job);
    }
}
