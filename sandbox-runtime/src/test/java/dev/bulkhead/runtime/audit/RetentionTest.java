package dev.bulkhead.runtime.audit;

import static dev.bulkhead.runtime.audit.Logs.LARGE;
import static dev.bulkhead.runtime.audit.Logs.SMALL;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RetentionTest {
    @TempDir
    Path state;

    private Logs logs;

    @BeforeEach
    void makeFolder() {
        logs = new Logs(state);
    }

    private void writeAfter(int days, int retention) {
        logs.clock.advance(Duration.ofDays(days));
        logs.write(LARGE, retention, 1);
    }

    @Test
    void aQuietLogLosesItsOldDaysAndStillVerifies() throws IOException {
        writeAfter(0, 3);
        Path early = logs.export();
        for (int day = 0; day < 12; day++) {
            writeAfter(1, 3);
            assertThat(logs.problems(early)).isEmpty();
        }
        VerificationResult verdict = logs.verify(early);
        assertThat(verdict.firstSeq()).isEqualTo(verdict.removedThrough() + 1);
        assertThat(verdict.notes()).extracting(VerificationResult.Finding::kind).containsExactly("expired");
        assertThat(Duration.between(logs.read().get(0).time(), logs.clock.instant())
                        .toDays())
                .isBetween(2L, 3L);
    }

    @Test
    void anOldFileRemovedByHandIsNotTakenForRetentionThenOrLater() throws IOException {
        logs.write(SMALL, 3, 40);
        Files.delete(logs.files().get(0));
        assertThat(logs.verify().problems())
                .singleElement()
                .satisfies(it -> assertThat(it.message()).contains("records 1 to", "not by retention"));
        writeAfter(4, 3);
        assertThat(logs.verify().problems())
                .singleElement()
                .satisfies(it -> assertThat(it.message()).contains("already gone"));
    }

    @Test
    void aFileRemovedByHandAfterRetentionIsMissed() throws IOException {
        logs.write(SMALL, 3, 20);
        logs.clock.advance(Duration.ofDays(4));
        logs.write(SMALL, 3, 30);
        assertThat(logs.verify().removedThrough()).isPositive();
        assertThat(logs.problems()).isEmpty();
        Files.delete(logs.files().get(0));
        assertThat(logs.problems()).containsExactly("removed");
    }

    @Test
    void aFileLastsAsLongAsAnyOfItsWritersAsked() throws IOException {
        writeAfter(0, 1);
        writeAfter(0, 30);
        writeAfter(2, 1);
        writeAfter(29, 1);
        assertThat(logs.verify().firstSeq()).isEqualTo(1);
        writeAfter(1, 60);
        assertThat(logs.verify().firstSeq()).isEqualTo(1);
        writeAfter(0, 1);
        assertThat(logs.verify().firstSeq()).isGreaterThan(1);
        assertThat(logs.problems()).isEmpty();
    }

    @Test
    void onlyTheOperatorRemovesWhatAWriterAskedToKeepForEver() throws IOException {
        logs.write(SMALL, 0, 30);
        writeAfter(5000, 1);
        assertThat(logs.verify().firstSeq()).isEqualTo(1);
        try (AuditLog log = logs.open(LARGE, 0)) {
            assertThat(log.prune(Duration.ofDays(5001))).isZero();
            assertThat(log.prune(Duration.ofDays(30))).isPositive();
        }
        assertThat(logs.read("log.retention")).extracting(it -> it.text("by")).containsExactly("operator");
        assertThat(logs.problems()).isEmpty();
    }

    @Test
    void aSignedRemovalThatComesTooEarlyShowsAgainstAnExportedCheckpoint() throws IOException {
        writeAfter(0, 30);
        Path exported = logs.export();
        writeAfter(2, 30);
        try (AuditLog log = logs.open(LARGE, 0)) {
            assertThat(log.prune(Duration.ZERO)).isEqualTo(1);
        }
        assertThat(logs.problems()).isEmpty();
        assertThat(logs.problems(exported)).containsExactly("removed");
        logs.clock.advance(Duration.ofDays(28));
        assertThat(logs.problems(exported)).isEmpty();
    }

    @Test
    void aKillBetweenTheNoticeAndTheRemovalIsNoProblem() throws IOException {
        logs.write(SMALL, 1, 40);
        Path second = logs.files().get(1);
        Map<Path, byte[]> spared = new HashMap<>();
        for (Path file : logs.files().subList(1, logs.files().size() - 1)) {
            spared.put(file, Files.readAllBytes(file));
        }
        writeAfter(2, 1);
        assertThat(second).doesNotExist();
        for (Map.Entry<Path, byte[]> file : spared.entrySet()) {
            Files.write(file.getKey(), file.getValue());
        }
        assertThat(logs.problems()).isEmpty();
        writeAfter(0, 1);
        assertThat(second).doesNotExist();
        assertThat(logs.problems()).isEmpty();
    }
}
