package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.execution.SavedExecutions.SavedOutput;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;

/** A program's two output streams, cleared of secrets, which share the room of one result. */
final class ProcessOutput {
    /** What its files are named for. A copy of a job keeps the original's. */
    private final String name;

    private final int limit;
    private final OutputCapture out;
    private final OutputCapture err;

    /** Redaction comes before cutting, or a cut could leave half a secret standing. */
    private final RedactingBuffer stdout;

    private final RedactingBuffer stderr;
    private volatile Optional<StreamedOutput> streamed = Optional.empty();

    private volatile Optional<TerminalOutput> terminal = Optional.empty();

    ProcessOutput(ExecutionState state, String name) {
        this(state, name, Integer.MAX_VALUE);
    }

    private ProcessOutput(ExecutionState state, String name, int most) {
        this.name = name;
        limit = Math.min(most, (int) state.session.tool().limits().output().bytes());
        out = new OutputCapture(state.outputs, name + ".stdout", limit);
        err = new OutputCapture(state.outputs, name + ".stderr", limit);
        stdout = new RedactingBuffer(state.redactor, out::write);
        stderr = new RedactingBuffer(state.redactor, err::write);
    }

    /** Makes it the output of a program on a terminal. {@code keyboard} takes the terminal's own answers. */
    TerminalOutput useTerminal(ExecutionState state, String group, Consumer<String> keyboard) throws IOException {
        TerminalOutput screen = new TerminalOutput(
                state.redactor, stdout, keyboard, () -> state.session.agent().isPrompting(group));
        terminal = Optional.of(screen);
        return screen;
    }

    Optional<TerminalOutput> terminal() {
        return terminal;
    }

    /** Sends all output there, and none to a result. */
    void streamTo(StreamedOutput target) {
        streamed = Optional.of(target);
    }

    void hurry() {
        streamed.ifPresent(live -> live.tell(follower -> follower.setHurried(true)));
    }

    Optional<StreamedOutput> streamed() {
        return streamed;
    }

    OutputStream stdout() {
        return streamed.isPresent() ? streamed.get().stdout : terminal.isPresent() ? terminal.get() : stdout;
    }

    OutputStream stderr() {
        return streamed.isPresent() ? streamed.get().stderr : stderr;
    }

    boolean hasNews() {
        if (terminal.isPresent()) {
            // Lines that have scrolled off wait for those on the screen, since a secret may have some of each.
            return terminal.get().hasNews() || out.unreported() > 0;
        }
        pass(false);
        return out.unreported() + err.unreported() > 0;
    }

    /** Standard output, then standard error. Each has half the room, and what the other leaves. */
    synchronized List<ExecutionReport.Output> take(boolean last) {
        pass(last);
        int forErrors = (int) Math.min(err.unreported(), Math.max(limit / 2, limit - out.unreported()));
        return List.of(out.take(limit - forErrors, last), err.take(Math.max(forErrors, limit / 2), last));
    }

    private void pass(boolean all) {
        terminal.ifPresent(screen -> screen.report(all));
        stdout.pass(all || terminal.isPresent());
        stderr.pass(all);
    }

    void close() throws IOException {
        try (out;
                err) {
            pass(true);
            if (streamed.isPresent()) {
                streamed.get().flush();
            }
        }
    }

    /** Hands all that has not been reported to the job that goes on after a pause. */
    synchronized SavedOutput save() throws IOException {
        pass(true);
        SavedOutput saved = new SavedOutput(
                name, OptionalInt.of(limit), Optional.of(out.save()), Optional.of(err.save()), "", 0, "", 0);
        take(true);
        close();
        return saved;
    }

    static ProcessOutput load(ExecutionState state, SavedOutput saved) {
        ProcessOutput loaded =
                new ProcessOutput(state, saved.output(), saved.outputLimit().orElse(Integer.MAX_VALUE));
        saved.out()
                .ifPresentOrElse(loaded.out::load, () -> loaded.out.continueFrom(saved.stdout(), saved.stdoutBytes()));
        saved.err()
                .ifPresentOrElse(loaded.err::load, () -> loaded.err.continueFrom(saved.stderr(), saved.stderrBytes()));
        return loaded;
    }
}
