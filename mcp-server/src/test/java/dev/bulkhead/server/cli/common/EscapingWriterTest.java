package dev.bulkhead.server.cli.common;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.StringWriter;
import java.io.Writer;
import org.junit.jupiter.api.Test;

class EscapingWriterTest {
    private static String shown(String... pieces) throws IOException {
        StringWriter terminal = new StringWriter();
        try (Writer writer = new EscapingWriter(terminal)) {
            for (String piece : pieces) {
                writer.write(piece);
                writer.flush();
            }
        }
        return terminal.toString();
    }

    @Test
    void whatATerminalObeysIsSpelledOut() throws IOException {
        assertThat(shown("\033]0;title\007 \2332J \b\177 " + (char) 0x202E))
                .isEqualTo("\\u001b]0;title\\u0007 \\u009b2J \\u0008\\u007f \\u202e");
    }

    @Test
    void aCarriageReturnEndsALineButCannotCoverOne() throws IOException {
        assertThat(shown("a\r", "\nb\r", "c")).isEqualTo("a\nb\\rc");
    }

    @Test
    void ordinaryTextIsLeftAlone() throws IOException {
        String text = "café\t“quoted” 日本語 👩\u200d💻 C:\\dir\n";

        assertThat(shown(text)).isEqualTo(text);
    }
}
