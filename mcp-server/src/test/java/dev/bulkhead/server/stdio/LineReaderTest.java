package dev.bulkhead.server.stdio;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.rpc.IncomingMessage;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import dev.bulkhead.server.support.Wire;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class LineReaderTest {
    private static List<IncomingMessage> read(String input, int bytesForEachRead) throws IOException {
        LineReader lines = new LineReader(new ByteArrayInputStream(input.getBytes(UTF_8)) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) {
                return super.read(into, offset, Math.min(length, bytesForEachRead));
            }
        });
        List<IncomingMessage> messages = new ArrayList<>();
        for (IncomingMessage message = lines.next(); message != null; message = lines.next()) {
            messages.add(message);
        }
        return messages;
    }

    private static IncomingMessage parsed(String message) {
        return JsonRpcCodec.parse(message.getBytes(UTF_8));
    }

    @Property(seed = "1", tries = 100)
    void messagesAreTheSameHoweverTheInputIsCut(@ForAll @IntRange(min = 1, max = 300) int cut) throws IOException {
        String first = Wire.call(1, "echo", "☃");

        assertThat(read("\n" + first + "\r\n \r\n" + Wire.ping(2) + "\n" + Wire.ping(3), cut))
                .containsExactly(parsed(first), parsed(Wire.ping(2)), parsed(Wire.ping(3)));
    }

    @Test
    void aMessageAtTheLimitIsReadAndALargerOneIsRefusedByItsId() throws IOException {
        List<IncomingMessage> messages = read(
                String.join(
                        "\n",
                        Wire.pingOfSize(1, JsonRpcCodec.MAX_MESSAGE_BYTES),
                        Wire.pingOfSize(2, JsonRpcCodec.MAX_MESSAGE_BYTES + 100_000),
                        Wire.ping(3)),
                Integer.MAX_VALUE);

        assertThat(messages.get(0).getClass()).isEqualTo(IncomingMessage.Request.class);
        assertThat(messages.subList(1, messages.size()))
                .containsExactly(JsonRpcCodec.tooLarge(2L), parsed(Wire.ping(3)));
    }

    @Test
    void oversizedRubbishIsRefusedWithoutAnId() throws IOException {
        assertThat(read("?".repeat(JsonRpcCodec.MAX_MESSAGE_BYTES + 100_000) + "\n" + Wire.ping(1), Integer.MAX_VALUE))
                .containsExactly(JsonRpcCodec.tooLarge(null), parsed(Wire.ping(1)));
    }
}
