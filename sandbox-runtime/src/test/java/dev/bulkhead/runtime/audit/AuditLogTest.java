package dev.bulkhead.runtime.audit;

import static dev.bulkhead.runtime.audit.Logs.LARGE;
import static dev.bulkhead.runtime.audit.Logs.SMALL;
import static dev.bulkhead.runtime.audit.Logs.event;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.bulkhead.policy.AuditSettings;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditLogTest {
    @TempDir
    Path state;

    private Logs logs;

    @BeforeEach
    void makeFolder() {
        logs = new Logs(state);
    }

    @Test
    void aLogThatRecordsNothingTouchesNoFile() throws IOException {
        logs.open(LARGE, 1).close();
        assertThat(state).isEmptyDirectory();
    }

    @Test
    void recordsChainAcrossFilesAndRunsAndArePrivate() throws IOException {
        logs.write(SMALL, 1, 30);
        logs.write(SMALL, 1, 30);
        VerificationResult verdict = logs.verify();
        assertThat(verdict.problems()).isEmpty();
        assertThat(verdict.files()).isGreaterThan(3);
        assertThat(verdict.signedThrough()).isEqualTo(verdict.lastSeq()).isEqualTo(verdict.records());
        assertThat(logs.read("file")).hasSize(60).allMatch(it -> it.scope().equals(Logs.SCOPE));
        assertThat(Files.getPosixFilePermissions(logs.folder().path()))
                .isEqualTo(PosixFilePermissions.fromString("rwx------"));
        for (Path file : Folders.list(logs.folder().path())) {
            assertThat(Files.getPosixFilePermissions(file)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
        }
    }

    @Test
    void aCheckpointComesByCountAndByTime() throws Exception {
        try (AuditLog log = logs.open(LARGE, 1)) {
            for (int i = 0; i < 1001; i++) {
                log.record(event(i));
            }
            assertThat(logs.verify().signedThrough()).isEqualTo(1000);
        }
        long before = logs.verify().signedThrough();
        try (AuditLog log = new AuditLog(state, () -> Logs.settings(LARGE, 1), logs.clock, Duration.ofMillis(1))) {
            log.record(event(0));
            for (int i = 0; i < 6000 && logs.read("log").size() < 3; i++) {
                Thread.sleep(10);
            }
            assertThat(logs.verify().signedThrough()).isEqualTo(before + 2);
        }
    }

    @Test
    void aGuestsTextForgesNoLineOrFieldAndIsPrintable() throws IOException {
        logs.write(LARGE, 1, 1);
        String hostile = "\"}}\n" + logs.read().get(0).line() + "\n\u001b[2J\177\u009b\u202e\\";
        try (AuditLog log = logs.open(LARGE, 1)) {
            log.record(new AuditEvent(EventType.FILE, Logs.SCOPE)
                    .with("path", hostile)
                    .with("to", "half \ud83d")
                    .with("arguments", Map.of("keep", 1, "hash", "x", "tenant", "other")));
        }
        assertThat(Files.readAllLines(logs.newest())).hasSize(4).allMatch(line -> line.matches("[ -~]+"));
        AuditRecord record = logs.read("file").get(1);
        assertThat(record.text("path")).isEqualTo(hostile);
        assertThat(record.text("to")).isEqualTo("half ?");
        assertThat(record.scope()).isEqualTo(Logs.SCOPE);
        assertThat(logs.problems()).isEmpty();
    }

    @Test
    void aHugeEventIsClippedAndKeepsItsLaterFacts() throws IOException {
        String huge = "\u0001".repeat(100_000);
        Object deep = "x";
        for (int i = 0; i < 2000; i++) {
            deep = List.of(deep);
        }
        AuditEvent event = new AuditEvent(EventType.CALL_START, AuditScope.of(huge, huge)).with("deep", deep);
        for (String field : List.of("code", "output", "path", "a", "b", "c", "d")) {
            event = event.with(field, field.length() > 1 ? huge : Collections.nCopies(100_000, huge));
        }
        try (AuditLog log = logs.open(LARGE, 1)) {
            log.record(event.with("allowed", false).with("rule", "no rule"));
        }
        AuditRecord record = logs.read("call").get(0);
        assertThat(record.clipped()).containsExactly("deep", "code", "output", "path", "a", "b", "c", "d");
        assertThat(record.text("code")).hasSize(65_536);
        assertThat(record.text("path")).hasSize(4096);
        assertThat(record.text("rule")).isEqualTo("no rule");
        assertThat(record.denied()).isTrue();
    }

    @Test
    void interruptsLoseNoRecordAndAreKept() throws Exception {
        try (AuditLog log = logs.open(4 * SMALL, 1)) {
            Thread.currentThread().interrupt();
            log.record(event(-1));
            assertThat(Thread.interrupted()).isTrue();
            Thread writer = new Thread(() -> IntStream.range(0, 200).forEach(i -> log.record(event(i))));
            writer.start();
            for (int i = 0; i < 200; i++) {
                writer.interrupt();
                log.record(event(i));
            }
            writer.join();
        }
        assertThat(logs.read("file")).hasSize(401);
        assertThat(logs.problems()).isEmpty();
    }

    @Test
    void aWriteCutAtAnyByteIsKeptAndNoted() throws IOException {
        logs.write(LARGE, 1, 1);
        int length = logs.read().get(0).line().length();
        int torn = 0;
        for (int cut : new int[] {1, 17, length / 2, length - 1, length}) {
            AuditRecord last = logs.read().get(logs.read().size() - 1);
            String next = ChainedRecord.create(
                            last.seq() + 1,
                            logs.clock.instant(),
                            "file",
                            RecordBody.of(Logs.SCOPE, event(0).data()),
                            86_400,
                            last.hash(),
                            null)
                    .text();
            Files.writeString(logs.newest(), cut == length ? next : next.substring(0, cut), APPEND);
            assertThat(logs.problems()).isEmpty();
            logs.write(LARGE, 1, 1);
            torn += cut == length ? 0 : 1;
            assertThat(logs.problems()).isEmpty();
            assertThat(logs.verify().notes()).hasSize(torn);
        }
        assertThat(logs.read("log.torn"))
                .extracting(it -> (int) it.number("torn_bytes"))
                .containsExactly(1, 17, length / 2, length - 1);
        assertThat(logs.read("file")).hasSize(7);
    }

    @Test
    void aNoteThatWasItselfTornIsNotedWithWhatItWasAbout() throws IOException {
        logs.write(LARGE, 1, 1);
        Files.writeString(logs.newest(), "{\"v\":1,\"se\n{\"v\":1,\"seq\":3,\"ti", APPEND);
        assertThat(logs.problems()).isEmpty();
        logs.write(LARGE, 1, 1);
        assertThat(logs.problems()).isEmpty();
        Files.writeString(logs.newest(), Files.readString(logs.newest()).replace("\"se\n", "\"sX\n"));
        assertThat(logs.problems()).containsExactly("edited");
    }

    @Test
    void aRunningWriterNotesARemovedLogAndReusesNoNumber() throws IOException {
        try (AuditLog log = logs.open(LARGE, 1)) {
            log.record(event(1));
            log.record(event(2));
            Folders.delete(logs.folder().path());
            log.record(event(3));
        }
        assertThat(logs.read())
                .extracting(AuditRecord::seq, AuditRecord::type)
                .startsWith(tuple(3L, "log.gap"), tuple(4L, "file"));
        assertThat(logs.problems()).containsExactly("removed", "gap");
    }

    @Test
    void aRunningWriterGoesOnInAnEqualCopyAndNotesAnOlderOne() throws IOException {
        try (AuditLog log = logs.open(LARGE, 1)) {
            log.record(event(1));
            Path older = Files.copy(logs.newest(), state.resolve("older"));
            Files.move(Files.copy(older, state.resolve("equal")), logs.newest(), REPLACE_EXISTING);
            log.record(event(2));
            assertThat(logs.read("file")).hasSize(2);
            assertThat(logs.problems()).isEmpty();
            Files.move(older, logs.newest(), REPLACE_EXISTING);
            log.record(event(3));
        }
        assertThat(logs.problems()).containsExactly("removed", "gap");
    }

    @Test
    void aNewWriterNotesThatSignedRecordsAreGone() throws IOException {
        logs.write(SMALL, 1, 20);
        Files.delete(logs.newest());
        logs.write(SMALL, 1, 1);
        assertThat(logs.problems()).containsExactly("removed", "gap");
    }

    @Test
    void anEventIsRefusedWhileTheLogCannotBeWrittenAndTheLossIsNoted() throws IOException {
        List<AuditEvent> heard = new ArrayList<>();
        Files.writeString(logs.folder().path(), "in the way");
        try (AuditLog log = logs.open(LARGE, 1)) {
            log.listen(heard::add);
            assertThatThrownBy(() -> log.record(event(1)))
                    .isInstanceOfSatisfying(
                            Fault.class, fault -> assertThat(fault.code()).isEqualTo(Fault.Code.STORAGE_FAILED))
                    .hasMessageContaining(logs.folder().path().toString());
            Files.delete(logs.folder().path());
            log.record(event(2));
        }
        assertThat(heard).hasSize(2);
        assertThat(logs.read()).extracting(AuditRecord::type).containsExactly("log.lost", "file", "log.checkpoint");
        assertThat(logs.problems()).isEmpty();
    }

    @Test
    void afterAFailedCheckpointEventsAreRefusedUntilTheKeyIsMended() throws IOException {
        logs.write(LARGE, 1, 1);
        byte[] key = Files.readAllBytes(logs.folder().key());
        try (AuditLog log = logs.open(LARGE, 1)) {
            Files.delete(logs.folder().key());
            Files.createDirectory(logs.folder().key());
            assertThatThrownBy(log::checkpoint).hasMessageContaining("key.pem");
            assertThatThrownBy(() -> log.record(event(1))).hasMessageContaining("key.pem");
            Files.delete(logs.folder().key());
            Files.write(logs.folder().key(), key);
            log.record(event(2));
        }
        assertThat(logs.problems()).isEmpty();
    }

    @Test
    void aDamagedKeyIsKeptAsideAndVerifyingReportsTheNewOne() throws IOException {
        logs.write(LARGE, 1, 1);
        Files.writeString(logs.folder().key(), "rubbish");
        logs.write(LARGE, 1, 1);
        assertThat(logs.folder().key().resolveSibling("key.pem.damaged")).hasContent("rubbish");
        assertThat(logs.problems()).containsExactly("signature");
    }

    @Test
    void aNewerFormatIsNeitherWrittenNorRead() throws IOException {
        logs.write(LARGE, 1, 1);
        Files.writeString(logs.folder().file(3), "{\"v\":2,\"seq\":3}\n");
        assertThatThrownBy(() -> logs.write(LARGE, 1, 1)).hasMessageContaining("Upgrade Bulkhead");
        assertThatThrownBy(logs::read).hasMessageContaining("Upgrade Bulkhead");
    }

    @Test
    void switchingTheLogOffIsItsLastRecordAndListenersStillHear() throws IOException {
        AtomicReference<AuditSettings> settings = new AtomicReference<>(Logs.settings(LARGE, 1));
        List<AuditEvent> heard = new ArrayList<>();
        try (AuditLog log = new AuditLog(state, settings::get)) {
            log.listen(heard::add);
            log.record(event(1));
            settings.set(new AuditSettings(false, Set.of(), ByteSize.ofBytes(LARGE), Optional.empty()));
            log.record(event(2));
            log.record(event(3));
        }
        assertThat(heard).hasSize(3);
        assertThat(logs.read()).extracting(it -> it.text("reason")).containsExactly("", "disabled");
    }

    @Test
    void anEventAfterCloseIsRecordedAndSigned() throws IOException {
        AuditLog log = logs.open(LARGE, 1);
        log.close();
        log.record(event(1));
        assertThat(logs.verify().signedThrough()).isEqualTo(2);
    }
}
