package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.runtime.session.LiveOutputs;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** Clears a streamed job's output of secrets, and passes it to those who follow the job. With no follower it is dropped. */
final class StreamedOutput {
    private static final Duration AFTER_QUIET =
            Duration.ofNanos(RedactingBuffer.QUIET_NANOS).plusMillis(10);

    final StreamedJob job;
    final OutputStream stdout;
    final OutputStream stderr;
    private final LiveOutputs outputs;
    private final String id;

    StreamedOutput(ExecutionState state, String id, StreamedJob job) {
        this.id = id;
        this.job = job;
        outputs = state.session.liveOutputs();
        stdout = job.terminal() && state.redactor.isPresent()
                ? new LiveRedaction(state.redactor.get(), new Pipe(Optional.empty(), false))
                : new Pipe(state.redactor, false);
        stderr = new Pipe(state.redactor, true);
        tell(follower -> follower.setHurried(false));
    }

    void tell(Consumer<LiveOutputs.Follower> news) {
        outputs.of(id).forEach(news);
    }

    void flush() throws IOException {
        stdout.flush();
        stderr.flush();
    }

    /** Whole words go at once, and the rest when nothing has followed it. */
    private final class Pipe extends OutputStream {
        private final RedactingBuffer buffer;
        private final boolean holdsBack;
        private Future<?> timer = CompletableFuture.completedFuture(true);

        Pipe(Optional<Redactor> redactor, boolean isError) {
            holdsBack = redactor.isPresent();
            buffer = new RedactingBuffer(
                    redactor,
                    (data, offset, length) -> tell(
                            follower -> follower.output(isError, Arrays.copyOfRange(data, offset, offset + length))));
        }

        @Override
        public void write(int one) {
            write(new byte[] {(byte) one}, 0, 1);
        }

        @Override
        public void write(byte[] data, int offset, int length) {
            buffer.write(data, offset, length);
            if (holdsBack) {
                buffer.pass(false);
                timer.cancel(false);
                timer = Threads.after("streamed-output", AFTER_QUIET, () -> buffer.pass(false));
            }
        }

        @Override
        public void flush() {
            buffer.pass(true);
        }
    }
}
