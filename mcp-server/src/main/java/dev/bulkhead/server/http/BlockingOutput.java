package dev.bulkhead.server.http;

import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.streams.WriteStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/** Sends to a peer from a thread that may block. Each write returns once the network has taken it. */
public final class BlockingOutput extends OutputStream {
    /** How long a peer may take to send or to read the next part of a transfer. */
    public static final Duration PATIENCE = Duration.ofSeconds(60);

    private final WriteStream<Buffer> stream;

    BlockingOutput(WriteStream<Buffer> stream) {
        this.stream = stream;
    }

    @Override
    public void write(int one) throws IOException {
        write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public void write(byte[] data, int offset, int length) throws IOException {
        if (length > 0) {
            await(() -> stream.write(Buffer.buffer(length).appendBytes(data, offset, length)));
        }
    }

    public static <T> T await(Supplier<Future<T>> step) throws IOException {
        try {
            return step.get().toCompletionStage().toCompletableFuture().get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException | TimeoutException | IllegalStateException e) {
            throw new IOException("the peer went away or stopped reading", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }
}
