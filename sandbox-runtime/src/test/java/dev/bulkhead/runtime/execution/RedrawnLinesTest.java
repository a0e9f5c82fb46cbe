package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.values.ByteSize;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RedrawnLinesTest {
    @TempDir
    private Path folder;

    private OutputCapture capture(String name) {
        return new OutputCapture(new OutputFolder(folder, ByteSize.parse("1MiB")), name, 1000);
    }

    private static void write(OutputCapture capture, String text, int step) {
        byte[] bytes = text.getBytes(UTF_8);
        for (int at = 0; at < bytes.length; at += step) {
            capture.write(bytes, at, Math.min(step, bytes.length - at));
        }
    }

    @Test
    void onlyABarLosesItsEarlierStatesHoweverTheBytesArrive() throws IOException {
        Map<String, String> cases = Map.of(
                "a\r\nb\r\nc\r\r\n\r\n", "a\r\nb\r\nc\r\r\n\r\n",
                "a\rb\n\rc\rd", "a\rb\n\rc\rd",
                "top\n\r1█\r2█\r3█\nend", "top\n3█\nend",
                "1\r2\r3\rwarning\n4\r5\r6\r", "warning\n6\r",
                "\r1\r2\r3 warning\r\n\r4\r5\r6\r\n", "3 warning\r\n6\r\n");
        int files = 0;
        for (Map.Entry<String, String> each : cases.entrySet()) {
            for (int step : new int[] {1, 2, 3, 100}) {
                String name = "out" + files++;
                try (OutputCapture capture = capture(name)) {
                    write(capture, each.getKey(), step);
                    ExecutionReport.Output output = capture.take(1000, true);
                    assertThat(output.text()).isEqualTo(each.getValue());
                    assertThat(output.truncated()).isFalse();
                    assertThat(output.file().isPresent())
                            .isEqualTo(!each.getKey().equals(each.getValue()));
                    output.file()
                            .ifPresent(unused -> assertThat(folder.resolve(name))
                                    .hasBinaryContent(each.getKey().getBytes(UTF_8)));
                }
            }
        }
    }

    @Test
    void eachPollShowsTheBarAsItStandsAndTheFileGetsWhatFollows() throws IOException {
        try (OutputCapture capture = capture("out")) {
            write(capture, "\r1\r2\r3", 1);
            assertThat(capture.unreported()).isPositive();
            assertThat(capture.take(1000, false).text()).isEqualTo("3");
            assertThat(capture.unreported()).isZero();
            write(capture, "\r4\r5\r6", 1);
            assertThat(capture.take(1000, false).text()).isEqualTo("\r6");
            write(capture, "\ndone", 1);
            assertThat(capture.take(1000, true).text()).isEqualTo("\ndone");
        }
        assertThat(folder.resolve("out")).hasBinaryContent("\r1\r2\r3\r4\r5\r6\ndone".getBytes(UTF_8));
    }

    @Test
    void aLineWithoutEndIsNotHeldInMemory() {
        RedrawnLines lines = new RedrawnLines(bytes -> {});
        for (String piece : new String[] {"x", "\r"}) {
            byte[] bytes = piece.repeat(100_000).getBytes(UTF_8);
            lines.write(bytes, 0, bytes.length);
            assertThat(lines.held()).isLessThan(10_000);
        }
    }
}
