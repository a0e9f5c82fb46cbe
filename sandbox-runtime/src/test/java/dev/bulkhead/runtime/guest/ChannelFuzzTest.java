package dev.bulkhead.runtime.guest;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.GuestNetwork;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.junit.jupiter.params.provider.MethodSource;

/** Replays its seeds in an ordinary run, and fuzzes with JAZZER_FUZZ=1. */
class ChannelFuzzTest {
    static java.util.stream.Stream<byte[]> seeds() throws IOException {
        return java.util.stream.Stream.of(
                ChannelTest.afterGreeting(ChannelTest.frame(
                        Frame.MESSAGE, StreamMessage.RESULT, 1, "{\"code\":1,\"usage\":{\"groups\":{\"a\":2}}}")),
                ChannelTest.afterGreeting(
                        ChannelTest.frame(Frame.MESSAGE, StreamMessage.REPLY, 1, "x"),
                        ChannelTest.frame(Frame.MESSAGE, StreamMessage.FAILURE, 1, "{}")),
                ChannelTest.afterGreeting(
                        ChannelTest.frame(Frame.OPEN, 0, 2, "dns query"), ChannelTest.frame(Frame.CLOSE, 0, 2, "")),
                ChannelTest.afterGreeting(
                        ChannelTest.frame(Frame.OPEN, 0, 4, "tcp " + "\0".repeat(18)),
                        ChannelTest.frame(Frame.CREDIT, 0, 4, "\0\0\0\1")));
    }

    @MethodSource("seeds")
    @FuzzTest(maxDuration = "60s")
    void anyBytesEndTheChannelWithAReasonAndEveryWaitWithIt(byte[] bytes) throws Exception {
        NetworkAcceptor acceptor = new NetworkAcceptor();
        acceptor.connect(new GuestNetwork() {
            @Override
            public Optional<byte[]> answer(byte[] query, String group) {
                return Optional.of(query);
            }

            @Override
            public void serve(InetSocketAddress destination, GuestConnection connection, String group) {
                connection.reset();
            }

            @Override
            public void close() {}
        });
        Channel channel = new Channel(acceptor);
        try (GuestProcess process =
                new GuestProcess(new AgentRequest(channel, "run", AgentRequest.arguments()), "group", true)) {
            channel.readAll(new ByteArrayInputStream(bytes == null ? new byte[0] : bytes));
            assertThat(channel.ended()).isCompletedWithValueMatching(reason -> !reason.isEmpty());
            try {
                assertThat(process.await(OutputStream.nullOutputStream(), OutputStream.nullOutputStream())
                                .usage())
                        .isNotNull();
            } catch (IOException refused) {
                assertThat(refused.getMessage()).isNotNull();
            }
        }
    }
}
