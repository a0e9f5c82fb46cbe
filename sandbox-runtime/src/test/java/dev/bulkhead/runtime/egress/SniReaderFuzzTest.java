package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.ssl.AbstractSniHandler;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/** Replays its seeds in an ordinary run, and fuzzes with JAZZER_FUZZ=1. */
class SniReaderFuzzTest {
    static Stream<byte[]> seeds() throws Exception {
        return Stream.of(
                SniReaderTest.jdkHello("api.test"),
                SniReaderTest.helloNaming("a.test"),
                SniReaderTest.helloNaming("a.test", "b.test"),
                SniReaderTest.inRecordsOf(20, SniReaderTest.helloNaming("a.test")),
                "GET / HTTP/1.1\r\n".getBytes(UTF_8));
    }

    @MethodSource("seeds")
    @FuzzTest(maxDuration = "60s")
    void anOpeningIsRefusedOrKeptIntactAndNettyReadsTheSameName(byte[] bytes) throws IOException {
        if (bytes == null) {
            return;
        }
        ByteArrayInputStream input = new ByteArrayInputStream(bytes);
        FirstBytes opening;
        try {
            opening = FirstBytes.read(input, OutputStream.nullOutputStream());
        } catch (EgressRefusal refusal) {
            assertThat(refusal.byPolicy()).isTrue();
            return;
        }
        if (opening.protocol() != FirstBytes.Protocol.OTHER) {
            input.transferTo(opening.bytes());
            assertThat(opening.bytes().toByteArray()).isEqualTo(bytes);
        }
        // Netty is a second opinion for a hello in one record.
        if (opening.protocol() == FirstBytes.Protocol.TLS
                && ByteBuffer.wrap(bytes).getShort(3) == bytes.length - 5) {
            assertThat(opening.serverName().map(name -> name.toLowerCase(Locale.ROOT)))
                    .isEqualTo(nettysReading(bytes));
        }
    }

    private static Optional<String> nettysReading(byte[] bytes) {
        AtomicReference<String> found = new AtomicReference<>();
        EmbeddedChannel channel = new EmbeddedChannel(new AbstractSniHandler<String>() {
            @Override
            protected io.netty.util.concurrent.Future<String> lookup(ChannelHandlerContext context, String name) {
                return context.executor().newSucceededFuture(name);
            }

            @Override
            protected void onLookupComplete(
                    ChannelHandlerContext context, String name, io.netty.util.concurrent.Future<String> done) {
                found.set(name);
            }
        });
        channel.writeInbound(Unpooled.wrappedBuffer(bytes));
        channel.finishAndReleaseAll();
        return Optional.ofNullable(found.get());
    }
}
