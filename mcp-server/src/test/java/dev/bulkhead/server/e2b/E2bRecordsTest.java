package dev.bulkhead.server.e2b;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.host.JsonRecords;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.session.SandboxOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class E2bRecordsTest {
    private static final String FORMAT_1 = """
            {"format": 1, "owner": {"tenant": "t", "user": "u"}, "id": "i1",
             "origin": {"source": "base", "template": "base", "metadata": {"a": "b"}, "variables": {"C": "d"}, "publicTraffic": true},
             "network": {"internet": true, "allowOut": ["example.org"], "denyOut": ["0.0.0.0/0", "2001:db8::/32"]},
             "schedule": {"started": "2030-01-01T00:00:00Z", "ends": "2030-01-01T00:05:00Z", "paused": false,
                          "timeoutSeconds": 300, "pausesAtEnd": true, "resumesByTraffic": false, "retentionSeconds": 60},
             "tokens": [""], "contexts": [{"id": "c", "language": "PYTHON", "cwd": "/tmp"}]}
            """;

    @TempDir
    Path state;

    private E2bRecords open() throws IOException {
        Path folder = Files.createDirectories(state.resolve("e2b/sandboxes"));
        Files.writeString(folder.resolve("i1.json"), FORMAT_1);
        Files.writeString(folder.resolve("i2.json"), FORMAT_1.substring(0, 100));
        return new E2bRecords(state);
    }

    @Test
    void aRecordIsReadWholeBesideADamagedOneAndOnlyByOneServer() throws IOException {
        E2bRecords records = open();
        assertThat(records.all()).hasSize(1);
        E2bRecord record = records.find("i1").orElseThrow().record();
        assertThat(StoredJson.tree(1, record)).isEqualTo(JsonRecords.MAPPER.readTree(FORMAT_1));
        assertThat(SandboxOptions.fromJson(record.options().toJson())).contains(record.options());
        assertThatThrownBy(() -> new E2bRecords(state)).hasMessageContaining("Another server");
    }

    @Test
    void itIsPausedAtItsEndAndKilledAfterItsRetention() throws IOException {
        Schedule running = open().find("i1").orElseThrow().record().schedule();
        Instant end = running.ends();
        assertThat(running.dueAt(end.minusMillis(1))).isEqualTo(Schedule.Due.NOTHING);
        assertThat(running.dueAt(end)).isEqualTo(Schedule.Due.PAUSE);
        assertThat(running.pausedAt(end).dueAt(end.plusSeconds(59))).isEqualTo(Schedule.Due.NOTHING);
        assertThat(running.pausedAt(end).dueAt(end.plusSeconds(60))).isEqualTo(Schedule.Due.KILL);
        assertThat(running.pausedAt(end).keptFor(Optional.empty()).dueAt(Instant.MAX))
                .isEqualTo(Schedule.Due.NOTHING);
    }
}
