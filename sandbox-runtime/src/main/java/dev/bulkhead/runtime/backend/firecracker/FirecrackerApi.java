package dev.bulkhead.runtime.backend.firecracker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import dev.bulkhead.runtime.host.JsonRecords;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.util.Map;

/**
 * Firecracker's API: HTTP on one connection. An interrupt does not end a read on its socket, so whoever calls must
 * kill Firecracker when their deadline passes.
 */
final class FirecrackerApi implements AutoCloseable {
    private static final int MAX_REPLY = 64 * 1024;

    private final ByteChannel socket;
    private final EmbeddedChannel codec =
            new EmbeddedChannel(new HttpClientCodec(), new HttpObjectAggregator(MAX_REPLY));

    FirecrackerApi(ByteChannel socket) {
        this.socket = socket;
        codec.config().setAllocator(new UnpooledByteBufAllocator(false));
    }

    void put(String path, Map<String, Object> body) throws IOException {
        call(HttpMethod.PUT, path, body);
    }

    void patch(String path, Map<String, Object> body) throws IOException {
        call(HttpMethod.PATCH, path, body);
    }

    private synchronized void call(HttpMethod method, String path, Map<String, Object> body) throws IOException {
        FullHttpRequest request = new DefaultFullHttpRequest(
                HttpVersion.HTTP_1_1, method, path, Unpooled.wrappedBuffer(JsonRecords.MAPPER.writeValueAsBytes(body)));
        HttpUtil.setContentLength(request, request.content().readableBytes());
        send(request);
        FullHttpResponse reply = receive();
        try {
            if (reply.decoderResult().isFailure()) {
                throw new IOException("Firecracker's answer to " + path + " is not HTTP");
            }
            if (!reply.status().equals(HttpResponseStatus.NO_CONTENT)) {
                throw new IOException("Firecracker refused " + path + " (" + cause(reply) + ")");
            }
        } finally {
            reply.release();
        }
    }

    private static String cause(FullHttpResponse reply) {
        try {
            return JsonRecords.MAPPER
                    .readTree(reply.content().toString(UTF_8))
                    .path("fault_message")
                    .asText(reply.status().toString());
        } catch (JacksonException e) {
            return reply.status().toString();
        }
    }

    private void send(FullHttpRequest request) throws IOException {
        codec.writeOutbound(request);
        for (ByteBuf part; (part = codec.readOutbound()) != null; ) {
            try {
                for (ByteBuffer rest = part.nioBuffer(); rest.hasRemaining(); ) {
                    socket.write(rest);
                }
            } finally {
                part.release();
            }
        }
    }

    private FullHttpResponse receive() throws IOException {
        for (int total = 0; total < MAX_REPLY; ) {
            ByteBuffer received = ByteBuffer.allocate(4096);
            if (socket.read(received) <= 0) {
                throw new EOFException("Firecracker ended");
            }
            total += received.position();
            try {
                codec.writeInbound(Unpooled.wrappedBuffer(received.flip()));
            } catch (RuntimeException e) {
                throw new IOException("Firecracker's answer cannot be read: " + e.getMessage(), e);
            }
            FullHttpResponse reply = codec.readInbound();
            if (reply != null) {
                return reply;
            }
        }
        throw new IOException("Firecracker sent an answer of over " + MAX_REPLY + " bytes");
    }

    /** The codec's buffers are on the heap, and need no release. */
    @Override
    public synchronized void close() throws IOException {
        socket.close();
    }
}
