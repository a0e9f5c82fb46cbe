package dev.bulkhead.server.http;

import static java.util.Objects.requireNonNull;

import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.streams.ReadStream;
import io.vertx.ext.web.RoutingContext;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** What a peer sends, for a thread that may block. Nothing more is read from the network than is being used. */
public final class BlockingInput extends InputStream {
    private static final int BUFFERS_AHEAD = 32;
    private static final Buffer END = Buffer.buffer();
    private static final Buffer BROKEN = Buffer.buffer();

    private final BlockingQueue<Buffer> arrived = new LinkedBlockingQueue<>();
    private final ReadStream<Buffer> stream;
    private final Context loop;
    private final Duration patience;
    private Buffer current = Buffer.buffer();
    private int position;
    private int used;

    /** Make it on the stream's event loop. A read fails if nothing comes for {@code patience}. */
    BlockingInput(ReadStream<Buffer> stream, Duration patience) {
        this.stream = stream;
        this.patience = patience;
        loop = requireNonNull(Vertx.currentContext());
        stream.pause();
        stream.handler(arrived::add).endHandler(ended -> arrived.add(END)).exceptionHandler(cause -> breakOff());
        stream.fetch(BUFFERS_AHEAD);
    }

    /** A request's body. One that is cut short fails, and never just ends. */
    public static InputStream ofBody(RoutingContext http) {
        if (http.request().isEnded()) {
            return InputStream.nullInputStream();
        }
        BlockingInput body = new BlockingInput(http.request(), BlockingOutput.PATIENCE);
        http.addEndHandler(ended -> body.breakOff());
        return body;
    }

    void breakOff() {
        arrived.add(BROKEN);
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // The two marks are empty, and so equal.
    public int read(byte[] target, int offset, int length) throws IOException {
        while (length > 0 && position == current.length()) {
            if (current == END) {
                return -1;
            }
            if (current == BROKEN) {
                throw new EOFException("the peer went away or fell silent");
            }
            current = next();
            position = 0;
        }
        int count = Math.min(length, current.length() - position);
        current.getBytes(position, position + count, target, offset);
        position += count;
        return count;
    }

    private Buffer next() throws InterruptedIOException {
        if (++used % (BUFFERS_AHEAD / 2) == 0) {
            loop.runOnContext(ignored -> stream.fetch(BUFFERS_AHEAD / 2));
        }
        try {
            return Objects.requireNonNullElse(arrived.poll(patience.toMillis(), TimeUnit.MILLISECONDS), BROKEN);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }
}
