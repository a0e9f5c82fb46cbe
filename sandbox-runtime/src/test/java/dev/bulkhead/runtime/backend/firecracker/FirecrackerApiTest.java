package dev.bulkhead.runtime.backend.firecracker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FirecrackerApiTest {
    private final ByteArrayOutputStream sent = new ByteArrayOutputStream();

    /** The answers come a few bytes at a time. */
    private FirecrackerApi answering(String... answers) {
        Deque<ByteBuffer> due = new ArrayDeque<>();
        List.of(answers).forEach(answer -> due.add(UTF_8.encode(answer)));
        return new FirecrackerApi(new ByteChannel() {
            @Override
            public int read(ByteBuffer target) {
                if (due.isEmpty()) {
                    return -1;
                }
                byte[] part = new byte[Math.min(7, due.element().remaining())];
                if (!due.element().get(part).hasRemaining()) {
                    due.remove();
                }
                target.put(part);
                return part.length;
            }

            @Override
            public int write(ByteBuffer source) {
                sent.write(source.get());
                return 1;
            }

            @Override
            public boolean isOpen() {
                return true;
            }

            @Override
            public void close() {}
        });
    }

    @Test
    void aRefusalGivesFirecrackersReasonAndTheConnectionGoesOn() throws IOException {
        FirecrackerApi api = answering(
                "HTTP/1.1 400 \r\nContent-Length: 27\r\n\r\n{\"fault_message\":\"no room\"}", "HTTP/1.1 204 \r\n\r\n");
        assertThatThrownBy(() -> api.put("/snapshot/create", Map.of()))
                .hasMessage("Firecracker refused /snapshot/create (no room)");
        api.patch("/vm", Map.of("state", "Resumed"));
        assertThat(sent.toString(UTF_8))
                .endsWith("PATCH /vm HTTP/1.1\r\ncontent-length: 19\r\n\r\n{\"state\":\"Resumed\"}");
    }

    @Test
    void anAnswerThatIsCutShortMalformedOrEndlessIsAFailure() {
        for (String answer : List.of(
                "HTTP/1.1 204",
                "nonsense\r\n\r\n",
                "HTTP/1.1 400 \r\nContent-Length: 9999999\r\n\r\n" + "x".repeat(70_000),
                "HTTP/1.1 400 \r\n\r\n" + "x".repeat(70_000))) {
            assertThatThrownBy(() -> answering(answer).put("/vsock", Map.of()))
                    .isInstanceOf(IOException.class)
                    .hasMessageStartingWith("Firecracker");
        }
    }
}
