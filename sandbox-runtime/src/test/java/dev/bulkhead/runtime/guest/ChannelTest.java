package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import org.junit.jupiter.api.Test;

class ChannelTest {
    private final Channel channel = new Channel(new NetworkAcceptor());

    static Frame frame(int kind, int tag, int stream, String payload) {
        return new Frame(kind, tag, stream, payload.getBytes(ISO_8859_1));
    }

    static byte[] afterGreeting(Frame... frames) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        frame(Frame.HELLO, 0, 0, "\0\0\0\1").write(out);
        for (Frame frame : frames) {
            frame.write(out);
        }
        return bytes.toByteArray();
    }

    private String endingAfter(Frame... frames) throws IOException {
        channel.readAll(new ByteArrayInputStream(afterGreeting(frames)));
        return channel.ended().join();
    }

    @Test
    void messagesWithinTheWindowAreDeliveredEvenAfterTheEnd() throws Exception {
        ChannelStream stream = channel.open("run", Frame.EMPTY);
        assertThat(endingAfter(
                        frame(Frame.MESSAGE, StreamMessage.DATA, 1, "hello"), frame(Frame.MESSAGE, 0, 99, "stray")))
                .isEqualTo("its channel closed");
        assertThat(stream.receive(Duration.ZERO).payload()).asString(ISO_8859_1).isEqualTo("hello");
        assertThatThrownBy(() -> stream.receive(Duration.ZERO)).hasMessage("its channel closed");
    }

    @Test
    void aFloodOfEmptyMessagesOverrunsTheWindow() throws IOException {
        channel.open("run", Frame.EMPTY);
        Frame[] flood = Collections.nCopies(
                        ChannelStream.WINDOW / ChannelStream.MESSAGE_COST + 1, frame(Frame.MESSAGE, 0, 1, ""))
                .toArray(Frame[]::new);
        assertThat(endingAfter(flood)).contains("more data than the stream's window");
    }

    @Test
    void anOversizedFrameEndsTheChannel() throws IOException {
        assertThat(endingAfter(frame(Frame.MESSAGE, 0, 1, "x".repeat(Frame.MAX_PAYLOAD + 1))))
                .contains("135169 bytes");
    }

    @Test
    void creditThatWasNotEarnedEndsTheChannel() throws IOException {
        channel.open("run", Frame.EMPTY);
        assertThat(endingAfter(frame(Frame.CREDIT, 0, 1, "\177\0\0\0"))).contains("credit for data that was not sent");
    }

    @Test
    void theGuestCanOpenOnlyLookupsAndConnections() throws IOException {
        assertThat(endingAfter(frame(Frame.OPEN, 0, 2, "dns q"), frame(Frame.OPEN, 0, 4, "fuse {}")))
                .contains("a stream of an unknown kind");
    }

    @Test
    void aSenderWithNoCreditWaitsOnlyAsLongAsItSaid() throws Exception {
        ChannelStream stream = channel.open("write", Frame.EMPTY);
        byte[] data = new byte[ChannelStream.WINDOW];
        stream.sendData(data, 0, ChannelStream.WINDOW / 2, Duration.ZERO);
        assertThatThrownBy(() -> stream.sendData(data, 0, ChannelStream.WINDOW / 2, Duration.ZERO))
                .isInstanceOf(GuestTimeoutException.class);
    }
}
