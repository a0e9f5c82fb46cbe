package dev.bulkhead.runtime.audit;

import static dev.bulkhead.runtime.audit.Logs.LARGE;
import static dev.bulkhead.runtime.audit.Logs.SMALL;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.bulkhead.runtime.audit.VerificationResult.Finding;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditVerifierTest {
    @TempDir
    Path state;

    private Logs logs;

    @BeforeEach
    void makeFolder() {
        logs = new Logs(state);
    }

    private List<Finding> problemsAfter(Consumer<List<String>> change) throws IOException {
        List<String> lines = new ArrayList<>(Files.readAllLines(logs.newest()));
        change.accept(lines);
        Files.write(logs.newest(), lines);
        return logs.verify().problems();
    }

    @Test
    void anyChangedByteIsFoundInItsLine() throws IOException {
        logs.write(SMALL, 1, 16);
        Random random = new Random(6);
        for (int round = 0; round < 120; round++) {
            Path file = logs.files().get(random.nextInt(logs.files().size()));
            byte[] original = Files.readAllBytes(file);
            byte[] changed = original.clone();
            int place = round < 2 ? round * (changed.length - 1) : random.nextInt(changed.length);
            changed[place] = (byte) (changed[place] ^ (1 << random.nextInt(8)));
            Files.write(file, changed);
            long line = 1
                    + IntStream.range(0, place).filter(i -> original[i] == '\n').count();
            assertThat(logs.verify().problems())
                    .as("byte %d of %s", place, file)
                    .anyMatch(it -> it.kind().equals("cut") || (file.endsWith(it.file()) && it.line() == line));
            Files.write(file, original);
        }
        assertThat(logs.problems()).isEmpty();
    }

    @Test
    void anyRemovedRepeatedOrSwappedLineIsFound() throws IOException {
        logs.write(LARGE, 1, 8);
        byte[] original = Files.readAllBytes(logs.newest());
        for (int i = 0; i < 9; i++) {
            int at = i;
            assertThat(problemsAfter(lines -> lines.remove(at)))
                    .extracting(Finding::kind, Finding::seq)
                    .containsExactly(tuple(at == 8 ? "cut" : "removed", at + 1L));
            Files.write(logs.newest(), original);
            assertThat(problemsAfter(lines -> lines.add(at, lines.get(at))))
                    .extracting(Finding::kind, Finding::line)
                    .containsExactly(tuple("reordered", at + 2L));
            Files.write(logs.newest(), original);
            assertThat(problemsAfter(lines -> Collections.swap(lines, at, (at + 1) % 9)))
                    .extracting(Finding::kind)
                    .containsOnly("reordered");
            Files.write(logs.newest(), original);
        }
    }

    @Test
    void anEditIsOneProblemThatNamesItsRecord() throws IOException {
        logs.write(LARGE, 1, 8);
        assertThat(problemsAfter(lines -> lines.set(4, lines.get(4).replace("true", "false"))))
                .extracting(Finding::kind, Finding::seq, Finding::line)
                .containsExactly(tuple("edited", 5L, 5L));
    }

    @Test
    void newHashesWithoutTheKeyBreakASignatureAndStrippingThoseShowsToo() throws IOException {
        logs.write(LARGE, 1, 1001);
        Files.delete(logs.folder().lastCheckpoint());
        assertThat(problemsAfter(lines -> {
                    lines.set(4, lines.get(4).replace("true", "false"));
                    rehash(lines);
                }))
                .extracting(Finding::kind, Finding::seq)
                .containsExactly(tuple("signature", 1000L), tuple("signature", 1003L));
        assertThat(problemsAfter(lines -> {
                    lines.replaceAll(line ->
                            line.replaceAll(",\"key\":.*,\"hash\"", ",\"hash\"").replace("log.checkpoint", "file"));
                    rehash(lines);
                }))
                .extracting(Finding::message)
                .containsExactly("record 1000 must be signed, and is not");
    }

    private static void rehash(List<String> lines) {
        String prev = ChainedRecord.NO_HASH;
        for (int i = 0; i < lines.size(); i++) {
            String line = lines.get(i).replaceFirst("\"prev\":\"\\w+", "\"prev\":\"" + prev);
            String hashed = line.substring(0, line.lastIndexOf(",\"hash\""));
            prev = Hashes.of(hashed.getBytes(UTF_8));
            lines.set(i, hashed + ",\"hash\":\"" + prev + "\"}");
        }
    }

    @Test
    void aCutTailAndARewriteWithTheKeyShowOnlyAgainstAnExportedCheckpoint() throws IOException {
        logs.write(LARGE, 1, 5);
        Path exported = logs.export();
        assertThat(logs.problems(exported)).isEmpty();
        Files.delete(logs.folder().lastCheckpoint());
        assertThat(problemsAfter(lines -> lines.subList(3, 7).clear())).isEmpty();
        assertThat(logs.problems(exported)).containsExactly("cut");
        logs.write(LARGE, 1, 9);
        assertThat(logs.problems()).isEmpty();
        assertThat(logs.problems(exported)).containsExactly("rewritten");
    }

    @Test
    void aLogUnderAnotherKeyOrNoLogAtAllFailsAgainstACheckpoint() throws IOException {
        logs.write(LARGE, 1, 2);
        Path exported = logs.export();
        Folders.delete(logs.folder().path());
        assertThatThrownBy(logs::verify).hasMessageContaining("There is no audit log");
        assertThat(logs.problems(exported)).containsExactly("cut");
        logs.write(LARGE, 1, 5);
        assertThat(logs.problems(exported)).containsExactly("rewritten", "signature");
    }

    @Test
    void aCopyWithoutTheKeyNeedsACheckpoint() throws IOException {
        logs.write(LARGE, 1, 2);
        Path exported = logs.export();
        Files.delete(logs.folder().key());
        assertThat(logs.problems()).containsExactly("signature");
        assertThat(logs.problems(exported)).isEmpty();
        Files.writeString(exported, Files.readString(exported).replace("\"seq\":4", "\"seq\":3"));
        assertThatThrownBy(() -> logs.verify(exported)).hasMessageContaining("is not a checkpoint");
    }
}
