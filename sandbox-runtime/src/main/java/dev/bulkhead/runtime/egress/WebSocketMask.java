package dev.bulkhead.runtime.egress;

import dev.bulkhead.runtime.secrets.Redactor;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.CodecException;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameDecoder;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameEncoder;
import io.netty.handler.codec.http.websocketx.WebSocketDecoderConfig;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketFrameAggregator;
import java.io.IOException;

/** Relays a server's WebSocket messages whole, so that a value split across frames is found too. */
final class WebSocketMask {
    private static final int LARGEST_MESSAGE = 4 << 20;

    private WebSocketMask() {}

    static void pump(RelayEnd server, RelayEnd client, Redactor mask) throws IOException {
        // With no extensions allowed, a compressed frame is an error and never passes unsearched.
        WebSocketDecoderConfig config = WebSocketDecoderConfig.newBuilder()
                .expectMaskedFrames(false)
                .allowExtensions(false)
                .closeOnProtocolViolation(false)
                .maxFramePayloadLength(LARGEST_MESSAGE)
                .build();
        EmbeddedChannel channel = new EmbeddedChannel(
                new WebSocket13FrameEncoder(false),
                new WebSocket13FrameDecoder(config),
                new WebSocketFrameAggregator(LARGEST_MESSAGE));
        channel.config().setAllocator(new UnpooledByteBufAllocator(false, true));
        byte[] buffer = new byte[32 << 10];
        try {
            for (int count = server.input().read(buffer);
                    count >= 0;
                    count = server.input().read(buffer)) {
                channel.writeInbound(Unpooled.copiedBuffer(buffer, 0, count));
                for (WebSocketFrame frame = channel.readInbound(); frame != null; frame = channel.readInbound()) {
                    channel.writeOutbound(
                            frame.replace(Unpooled.wrappedBuffer(mask.redact(ByteBufUtil.getBytes(frame.content())))));
                    frame.release();
                }
                for (ByteBuf bytes = channel.readOutbound(); bytes != null; bytes = channel.readOutbound()) {
                    client.output().write(ByteBufUtil.getBytes(bytes));
                    bytes.release();
                }
            }
            client.halfClose().close();
        } catch (CodecException e) {
            throw EgressRefusal.blocked(
                    "it sent a WebSocket message that is malformed, compressed or over 4MiB, which the host cannot search for secrets");
        } finally {
            channel.releaseInbound();
            channel.releaseOutbound();
        }
    }
}
