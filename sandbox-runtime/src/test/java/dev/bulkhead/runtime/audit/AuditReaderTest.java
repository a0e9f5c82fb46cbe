package dev.bulkhead.runtime.audit;

import static dev.bulkhead.runtime.audit.AuditFilter.ALL;
import static dev.bulkhead.runtime.audit.Logs.SMALL;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditReaderTest {
    @TempDir
    Path state;

    private Logs logs;
    private AuditReader reader;

    @BeforeEach
    void makeFolder() {
        logs = new Logs(state);
        reader = new AuditReader(state);
    }

    private List<Long> numbers(AuditFilter filter) throws IOException {
        List<AuditRecord> forwards = Logs.drain(reader.after(0, filter));
        assertThat(reader.last(100, filter)).isEqualTo(forwards);
        return forwards.stream().map(AuditRecord::seq).toList();
    }

    @Test
    void eachPartOfAFilterNarrows() throws IOException {
        AuditScope other = AuditScope.of("other", "ü\"2").inSandbox("box");
        Instant start = logs.clock.instant();
        try (AuditLog log = logs.open(Logs.LARGE, 1)) {
            for (AuditEvent event : List.of(
                    new AuditEvent(EventType.CALL_START, Logs.SCOPE.inCall("c1")),
                    new AuditEvent(EventType.NET_LOOKUP, Logs.SCOPE)
                            .with("allowed", false)
                            .with("calls", List.of("c1", "c2")),
                    new AuditEvent(EventType.NET_CONNECT, other)
                            .with("allowed", true)
                            .with("tenant", "acme"),
                    new AuditEvent(EventType.SUMMARY, other)
                            .with("of", "net.lookup")
                            .with("denied", 7),
                    new AuditEvent(EventType.SANDBOX_COPY, Logs.SCOPE).with("to", "copy"),
                    new AuditEvent(EventType.LOGIN_FAILED, AuditScope.SERVER))) {
                log.record(event);
                logs.clock.advance(Duration.ofMinutes(1));
            }
        }
        assertThat(numbers(ALL)).hasSize(7);
        assertThat(numbers(ALL.within(AuditScope.of("acme", "")))).containsExactly(1L, 2L, 5L);
        assertThat(numbers(ALL.within(AuditScope.of("", "ü\"2")))).containsExactly(3L, 4L);
        assertThat(numbers(ALL.within(AuditScope.SERVER.inSandbox("copy")))).containsExactly(5L);
        assertThat(numbers(ALL.within(AuditScope.SERVER.inCall("c1")))).containsExactly(1L, 2L);
        assertThat(numbers(ALL.within(other.withTool("execute")))).isEmpty();
        assertThat(numbers(ALL.ofTypes(List.of("net")))).containsExactly(2L, 3L, 4L);
        assertThat(numbers(ALL.ofTypes(List.of("net.connect", "call")))).containsExactly(1L, 3L);
        assertThat(numbers(ALL.onlyDenied())).containsExactly(2L, 4L, 6L);
        assertThat(numbers(ALL.between(start.plusSeconds(60), start.plusSeconds(180))))
                .containsExactly(2L, 3L);
    }

    @Test
    void readingCanStartAtAnyRecordInEitherDirection() throws IOException {
        logs.write(SMALL, 1, 15);
        Files.writeString(logs.newest(), "torn".repeat(10), APPEND);
        try (AuditLog log = logs.open(10 * SMALL, 1)) {
            log.record(Logs.event(0).with("code", "long".repeat(12_000)));
        }
        logs.write(SMALL, 1, 15);
        List<AuditRecord> all = logs.read();
        assertThat(reader.newestSeq()).isEqualTo(all.size());
        for (int seq = 0; seq <= all.size(); seq++) {
            assertThat(Logs.drain(reader.after(seq, ALL))).isEqualTo(all.subList(seq, all.size()));
            assertThat(reader.lastBefore(seq + 1, 3, ALL)).isEqualTo(all.subList(Math.max(0, seq - 3), seq));
        }
    }

    @Test
    void theLastRecordsAreFoundWithoutOpeningOldFiles() throws IOException {
        logs.write(SMALL, 1, 40);
        Files.writeString(logs.files().get(0), "{\"v\":99,}\n");
        assertThat(reader.last(2, ALL.ofTypes(List.of("file"))))
                .extracting(it -> it.number("n"))
                .containsExactly(38L, 39L);
        assertThatThrownBy(() -> reader.last(100, ALL)).hasMessageContaining("format 99");
    }

    @Test
    void aCursorFollowsFromAnEmptyFolderThroughRotationTearsAndRetention() throws IOException {
        List<AuditRecord> seen = new ArrayList<>();
        try (AuditCursor cursor = reader.after(0, ALL)) {
            assertThat(cursor.next()).isEmpty();
            for (int round = 0; round < 4; round++) {
                logs.write(SMALL, 2, 20);
                Files.writeString(logs.newest(), "{\"v\":1", APPEND);
                seen.addAll(Logs.available(cursor));
                logs.clock.advance(Duration.ofDays(1));
            }
        }
        assertThat(logs.verify().removedThrough()).isPositive();
        assertThat(seen)
                .extracting(it -> (int) it.seq())
                .isEqualTo(IntStream.rangeClosed(1, (int) reader.newestSeq())
                        .boxed()
                        .toList());
    }
}
