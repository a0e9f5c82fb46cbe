package dev.bulkhead.runtime.audit;

import dev.bulkhead.policy.AuditSettings;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.fixtures.SetClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A state folder with a clock, and short ways to write, read and verify its log. */
final class Logs {
    static final AuditScope SCOPE = AuditScope.of("acme", "u1").inSandbox("box").withTool("execute");
    static final long SMALL = 4 << 10;
    static final long LARGE = 64 << 20;

    final Path state;
    final SetClock clock = new SetClock("2026-03-01T10:00:00Z");

    Logs(Path state) {
        this.state = state;
    }

    /** With 0 days, files are kept for ever. */
    static AuditSettings settings(long rotateAt, int days) {
        return new AuditSettings(
                true,
                Set.of(),
                ByteSize.ofBytes(rotateAt),
                days == 0 ? Optional.empty() : Optional.of(Duration.ofDays(days)));
    }

    static AuditEvent event(int number) {
        return new AuditEvent(EventType.FILE, SCOPE).with("n", number).with("allowed", true);
    }

    AuditLog open(long rotateAt, int days) {
        return new AuditLog(state, () -> settings(rotateAt, days), clock, Duration.ofHours(1));
    }

    void write(long rotateAt, int days, int count) {
        try (AuditLog log = open(rotateAt, days)) {
            for (int i = 0; i < count; i++) {
                log.record(event(i));
            }
        }
    }

    Path export() throws IOException {
        try (AuditLog log = open(LARGE, 0)) {
            return Files.writeString(Files.createTempFile(state, "exported", ""), log.checkpoint() + "\n");
        }
    }

    LogFolder folder() {
        return LogFolder.in(state);
    }

    List<Path> files() throws IOException {
        return folder().files();
    }

    Path newest() throws IOException {
        return files().get(files().size() - 1);
    }

    List<AuditRecord> read(String... types) throws IOException {
        return drain(new AuditReader(state).after(0, AuditFilter.ALL.ofTypes(List.of(types))));
    }

    static List<AuditRecord> drain(AuditCursor cursor) throws IOException {
        try (cursor) {
            return available(cursor);
        }
    }

    static List<AuditRecord> available(AuditCursor cursor) throws IOException {
        List<AuditRecord> all = new ArrayList<>();
        for (Optional<AuditRecord> next = cursor.next(); next.isPresent(); next = cursor.next()) {
            all.add(next.get());
        }
        return all;
    }

    VerificationResult verify(Path... checkpoints) throws IOException {
        return AuditVerifier.verify(state, List.of(checkpoints), clock.instant());
    }

    List<String> problems(Path... checkpoints) throws IOException {
        return verify(checkpoints).problems().stream()
                .map(VerificationResult.Finding::kind)
                .toList();
    }
}
