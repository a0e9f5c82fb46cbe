package dev.bulkhead.runtime.net;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpObjectDecoder;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Reads HTTP/1.1 messages from a blocking stream with Netty's decoder. For one thread at a time. */
public final class HttpReader<T extends HttpMessage> implements AutoCloseable {
    /** The longest request or status line. */
    public static final int LONGEST_LINE = 32 << 10;

    private static final int LARGEST_HEADERS = 64 << 10;
    private static final int CHUNK = 32 << 10;

    private final InputStream input;
    private final Class<T> type;
    private final EmbeddedChannel channel;
    private final byte[] buffer = new byte[CHUNK];
    private boolean ended;
    private Body body = new Body(true);

    private HttpReader(InputStream input, Class<T> type, HttpObjectDecoder decoder) {
        this.input = input;
        this.type = type;
        this.channel = new EmbeddedChannel(decoder);
        channel.config().setAllocator(HttpWriter.HEAP);
    }

    public static HttpReader<HttpRequest> ofRequests(InputStream input) {
        return new HttpReader<>(input, HttpRequest.class, new HttpRequestDecoder(limits()));
    }

    /** {@code bodiless} says whether the request being answered is one, like HEAD, whose answer has no body. */
    public static HttpReader<HttpResponse> ofResponses(InputStream input, BooleanSupplier bodiless) {
        return new HttpReader<>(input, HttpResponse.class, new HttpResponseDecoder(limits()) {
            @Override
            protected boolean isContentAlwaysEmpty(HttpMessage message) {
                // Netty would wait for the 16-byte body of a pre-standard WebSocket handshake.
                boolean switching = ((HttpResponse) message).status().code() == 101;
                return switching || bodiless.getAsBoolean() || super.isContentAlwaysEmpty(message);
            }
        });
    }

    private static HttpDecoderConfig limits() {
        return new HttpDecoderConfig()
                .setMaxInitialLineLength(LONGEST_LINE)
                .setMaxHeaderSize(LARGEST_HEADERS)
                .setMaxChunkSize(CHUNK);
    }

    /**
     * The head of the next message, or empty at the end of the stream. Skips what is left of the last body.
     *
     * @throws ProtocolException if the message is malformed or too large
     */
    public Optional<T> next() throws IOException {
        body.transferTo(OutputStream.nullOutputStream());
        Object decoded = take();
        if (decoded == null) {
            return Optional.empty();
        }
        if (!type.isInstance(decoded)) {
            ReferenceCountUtil.release(decoded);
            throw new ProtocolException("not an HTTP/1.1 message");
        }
        body = new Body(false);
        return Optional.of(type.cast(decoded));
    }

    /** The body of the last message, without chunk framing. Throws if it is cut short. */
    public InputStream body() {
        return body;
    }

    /** Known once the body has been read to its end. */
    public HttpHeaders trailers() {
        return body.trailers;
    }

    /** What follows a 101 response, from its first byte on. */
    public InputStream afterUpgrade() throws IOException {
        body.transferTo(OutputStream.nullOutputStream());
        // The decoder hands over the bytes that it still holds at its next input.
        channel.writeInbound(Unpooled.EMPTY_BUFFER);
        ByteArrayOutputStream early = new ByteArrayOutputStream();
        while (channel.inboundMessages().peek() instanceof ByteBuf) {
            ByteBuf bytes = channel.readInbound();
            early.writeBytes(ByteBufUtil.getBytes(bytes));
            bytes.release();
        }
        return new SequenceInputStream(new ByteArrayInputStream(early.toByteArray()), input);
    }

    /** Frees the decoder. The stream stays open. */
    @Override
    public void close() {
        channel.finishAndReleaseAll();
    }

    private @Nullable Object take() throws IOException {
        while (channel.inboundMessages().isEmpty() && !ended) {
            int count = input.read(buffer);
            if (count < 0) {
                ended = true;
                channel.finish();
            } else {
                channel.writeInbound(Unpooled.copiedBuffer(buffer, 0, count));
            }
        }
        Object decoded = channel.readInbound();
        if (decoded instanceof HttpObject object && object.decoderResult().isFailure()) {
            ReferenceCountUtil.release(decoded);
            // The cause may quote the message, which may hold a secret, so only its kind is told.
            throw new ProtocolException(
                    object.decoderResult().cause() instanceof TooLongFrameException
                            ? "the first line is over 32KiB or the headers are over 64KiB"
                            : "malformed HTTP/1.1");
        }
        return decoded;
    }

    private final class Body extends InputStream {
        private ByteBuffer pending = ByteBuffer.allocate(0);
        private HttpHeaders trailers = EmptyHttpHeaders.INSTANCE;
        private boolean complete;
        private boolean broken;

        Body(boolean complete) {
            this.complete = complete;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
        }

        @Override
        public int read(byte[] target, int offset, int length) throws IOException {
            while (length > 0 && !pending.hasRemaining()) {
                if (complete) {
                    return -1;
                }
                fill();
            }
            int count = Math.min(length, pending.remaining());
            pending.get(target, offset, count);
            return count;
        }

        private void fill() throws IOException {
            // A failure is for good, even if a decompressor above swallows the first report of it.
            Object decoded = broken ? null : takeOrBreak();
            if (!(decoded instanceof HttpContent content)) {
                throw new EOFException("the HTTP body was cut short");
            }
            pending = ByteBuffer.wrap(ByteBufUtil.getBytes(content.content()));
            if (content instanceof LastHttpContent last) {
                trailers = last.trailingHeaders();
                complete = true;
            }
            content.release();
        }

        private @Nullable Object takeOrBreak() throws IOException {
            broken = true;
            Object decoded = take();
            broken = false;
            return decoded;
        }
    }
}
