package dev.bulkhead.runtime.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.ChannelHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Writes one HTTP/1.1 message with Netty's encoder. As a stream it takes the body, and sends each write at once. */
public final class HttpWriter extends OutputStream {
    /** Pooled buffers would leave a cache behind in each connection's thread. */
    static final ByteBufAllocator HEAP = new UnpooledByteBufAllocator(false, true);

    private final OutputStream output;
    private final EmbeddedChannel channel;
    private boolean finished;

    private HttpWriter(OutputStream output, ChannelHandler encoder) {
        this.output = output;
        this.channel = new EmbeddedChannel(encoder);
        channel.config().setAllocator(HEAP);
    }

    /** Sends the head. Its Content-Length or Transfer-Encoding decides how the body is framed. */
    public static HttpWriter request(OutputStream output, HttpRequest head) throws IOException {
        HttpWriter writer = new HttpWriter(output, new HttpRequestEncoder());
        writer.send(head);
        return writer;
    }

    /** As {@link #request}. A {@code bodiless} response, such as one to HEAD, drops what is written. */
    public static HttpWriter response(OutputStream output, HttpResponse head, boolean bodiless) throws IOException {
        HttpWriter writer = new HttpWriter(output, new HttpResponseEncoder() {
            @Override
            protected boolean isContentAlwaysEmpty(HttpResponse response) {
                return bodiless || super.isContentAlwaysEmpty(response);
            }
        });
        writer.send(head);
        return writer;
    }

    /** Sends a whole plain-text response that says the connection will close. */
    public static void lastResponse(OutputStream output, HttpResponseStatus status, String text) throws IOException {
        byte[] body = (text + "\n").getBytes(UTF_8);
        HttpResponse head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, status);
        head.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, "text/plain; charset=utf-8")
                .set(HttpHeaderNames.CONTENT_LENGTH, body.length)
                .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        try (HttpWriter writer = response(output, head, false)) {
            writer.write(body);
        }
    }

    @Override
    public void write(int b) throws IOException {
        write(new byte[] {(byte) b}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        if (finished) {
            throw new IOException("the HTTP message has ended");
        }
        if (length > 0) {
            send(new DefaultHttpContent(Unpooled.wrappedBuffer(bytes, offset, length)));
        }
    }

    /** Ends the message with trailers, which only a chunked one can carry. */
    public void finish(HttpHeaders trailers) throws IOException {
        if (!finished) {
            finished = true;
            send(new DefaultLastHttpContent(Unpooled.EMPTY_BUFFER, trailers));
        }
    }

    /** Marks the message as complete, so do not call it after a failure. The connection stays open. */
    @Override
    public void close() throws IOException {
        finish(LastHttpContent.EMPTY_LAST_CONTENT.trailingHeaders());
    }

    private void send(HttpObject part) throws IOException {
        channel.writeOutbound(part);
        // One write, so that a chunk's framing does not travel in packets of its own.
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        for (ByteBuf bytes = channel.readOutbound(); bytes != null; bytes = channel.readOutbound()) {
            bytes.readBytes(joined, bytes.readableBytes());
            bytes.release();
        }
        if (joined.size() > 0) {
            joined.writeTo(output);
        }
    }
}
