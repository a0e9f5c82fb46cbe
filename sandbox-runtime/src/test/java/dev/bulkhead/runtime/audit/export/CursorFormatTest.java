package dev.bulkhead.runtime.audit.export;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.fixtures.JsonSamples;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CursorFormatTest {
    @Test
    void aCursorHoldsTheNumberAndHashOfARecord(@TempDir Path state) throws IOException {
        JsonSamples.put(state.resolve("audit/0000000000000001.jsonl"), """
                {"v":1,"seq":1,"time":"2026-12-29T03:56:16.244Z","type":"policy","data":{"action":"loaded","source":"default","audit":true},"keep":34560000,"prev":"0000000000000000000000000000000000000000000000000000000000000000","hash":"4512a19fdffbc71aebf8ddfbf2466c4da47a38c4959109062ccb3a2b83901c40"}
                """);
        String sample = """
                {"format": 1, "seq": 1, "hash": "4512a19fdffbc71aebf8ddfbf2466c4da47a38c4959109062ccb3a2b83901c40"}
                """;
        Path file = JsonSamples.put(state.resolve("audit/cursors/test/cursor.json"), sample);
        AuditReader log = new AuditReader(state);
        try (ExportCursor cursor = ExportCursor.take(log, "test")) {
            assertThat(cursor.position(log)).isEqualTo(1);
            cursor.reset();
            cursor.moveTo(log.last(1, AuditFilter.ALL).get(0));
        }
        JsonSamples.assertHolds(file, sample);
    }
}
