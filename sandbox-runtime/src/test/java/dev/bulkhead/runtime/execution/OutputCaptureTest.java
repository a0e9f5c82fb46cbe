package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.lifecycle.AfterTry;
import net.jqwik.api.lifecycle.BeforeTry;

class OutputCaptureTest {
    private static final List<String> CHARACTERS = List.of("a", "é", "☃", "𝄞");

    private Path folder;

    @BeforeTry
    void makeFolder() throws IOException {
        folder = Files.createTempDirectory("bulkhead-capture-");
    }

    @AfterTry
    void removeFolder() throws IOException {
        Folders.delete(folder);
    }

    private static String text(List<Integer> picks) {
        return String.join("", picks.stream().map(CHARACTERS::get).toList());
    }

    @Property(seed = "1", tries = 200)
    void reportsTakenAnywhereJoinUpToTheOutput(
            @ForAll List<@IntRange(max = 3) Integer> picks, @ForAll @IntRange(min = 1, max = 9) int step)
            throws IOException {
        byte[] bytes = text(picks).getBytes(UTF_8);
        StringBuilder reported = new StringBuilder();
        try (OutputCapture capture = new OutputCapture(new OutputFolder(folder, ByteSize.parse("1MiB")), "out", 64)) {
            for (int at = 0; at < bytes.length; at += step) {
                capture.write(bytes, at, Math.min(step, bytes.length - at));
                reported.append(capture.take(64, false).text());
            }
            assertThat(reported + capture.take(64, true).text()).isEqualTo(text(picks));
        }
    }

    @Property(seed = "2", tries = 200)
    void aCutKeepsWholeCharactersFromBothEndsAndTheFileKeepsAll(
            @ForAll @Size(min = 65) List<@IntRange(max = 3) Integer> picks,
            @ForAll @IntRange(min = 1, max = 200) int step)
            throws IOException {
        byte[] bytes = text(picks).getBytes(UTF_8);
        try (OutputCapture capture = new OutputCapture(new OutputFolder(folder, ByteSize.parse("1MiB")), "out", 64)) {
            for (int at = 0; at < bytes.length; at += step) {
                capture.write(bytes, at, Math.min(step, bytes.length - at));
            }
            ExecutionReport.Output output = capture.take(64, true);
            String[] ends = output.text().split("\n\\[.*]\n", -1);
            assertThat(text(picks)).startsWith(ends[0]).endsWith(ends[1]);
            assertThat((ends[0] + ends[1]).getBytes(UTF_8).length).isBetween(58, 64);
            assertThat(output.lossy()).isFalse();
            assertThat(folder.resolve("out")).hasBinaryContent(bytes);
        }
    }

    @Property(seed = "3", tries = 200)
    void aPauseAnywhereChangesNoReport(
            @ForAll @Size(max = 300) List<@IntRange(max = 4) Integer> picks, @ForAll @IntRange(max = 300) int pauseAt)
            throws IOException {
        byte[] bytes = new byte[picks.size()];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = new byte[] {'a', '\r', '\n', (byte) 0xc3, (byte) 0xa9}[picks.get(i)];
        }
        int cut = Math.min(pauseAt, bytes.length);
        OutputFolder outputs = new OutputFolder(folder, ByteSize.parse("1MiB"));
        try (OutputCapture whole = new OutputCapture(outputs, "out", 64);
                OutputCapture before = new OutputCapture(outputs, "out", 64);
                OutputCapture after = new OutputCapture(outputs, "out", 64)) {
            whole.write(bytes);
            before.write(bytes, 0, cut);
            after.load(before.save());
            after.write(bytes, cut, bytes.length - cut);

            assertThat(after.take(64, true)).isEqualTo(whole.take(64, true));
        }
    }

    @Property(tries = 1)
    void oldFilesMakeRoomAndOutputBeyondTheLimitIsReportedAsCut() throws IOException {
        Files.write(folder.resolve("old"), new byte[600]);
        try (OutputCapture capture = new OutputCapture(new OutputFolder(folder, ByteSize.parse("1KiB")), "out", 64)) {
            capture.write(new byte[600], 0, 600);
            assertThat(folder.resolve("old")).doesNotExist();
            capture.write(new byte[600], 0, 600);
            assertThat(capture.take(64, true).text()).contains("only the first 600", "limited to 1KiB");
        }
    }
}
