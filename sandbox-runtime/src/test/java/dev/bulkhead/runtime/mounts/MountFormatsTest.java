package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.JsonSamples;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.ScratchFolder;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A paused VM's files.json, and what the state folder keeps of mounts and drafts. */
class MountFormatsTest {
    @TempDir
    Path folder;

    private StoredTables tables(String sample) throws IOException {
        return StoredJson.read(JsonSamples.put(folder.resolve("files.json"), sample), 1, StoredTables.class);
    }

    @Test
    void theTablesOfAPausedVm() throws IOException {
        String sample = """
                {"format": 1, "lastNode": 8, "lastHandle": 2, "roots": {"/workspace": 2},
                 "names": [[2, "bm8=", 0], [2, "ZA==", 5, 1, 16384, 10027759], [5, "Zg==", 9, 1, 32768, 77, 540]],
                 "upToDate": "2026-12-01T10:00:00Z", "notices": ["AAEC"], "guestFiles": [[11, 2, "cw==", 49572]],
                 "handles": [
                   {"id": 1, "node": 5, "root": "/workspace", "writable": false, "listing": [["Zg==", 77, 8]]},
                   {"id": 3, "node": 7, "root": "/workspace", "writable": true, "listing": [], "path": "YQ==", "inode": 9},
                   {"id": 2, "node": 6, "root": "/workspace", "writable": true, "listing": [], "mode": 420, "shownInode": 12}],
                 "lastPlaceholder": 4611686018427387905,
                 "indexLocks": [{"process": 40, "folder": 5, "inode": 78, "removed": ["YQ=="], "conflicts": ["Yg=="],
                                 "placeholders": [[4611686018427387905, "LmVudg==", 420, 3]]}]}
                """;
        StoredTables tables = tables(sample);
        assertThat(tables.names())
                .usingRecursiveFieldByFieldElementComparator()
                .containsExactly(
                        new StoredTables.StoredName(2, "no".getBytes(UTF_8), 0, 0, 0, 0, 0),
                        new StoredTables.StoredName(2, "d".getBytes(UTF_8), 5, 1, 16384, 10027759, 0),
                        new StoredTables.StoredName(5, "f".getBytes(UTF_8), 9, 1, 32768, 77, 540));
        assertThat(tables.handles().get(0).listing())
                .usingRecursiveFieldByFieldElementComparator()
                .containsExactly(new StoredTables.StoredEntry("f".getBytes(UTF_8), 77, 8));
        assertThat(tables.indexLocks().get(0).placeholders())
                .usingRecursiveFieldByFieldElementComparator()
                .containsExactly(new StoredTables.StoredPlaceholder((1L << 62) + 1, ".env".getBytes(UTF_8), 0644, 3));
        StoredJson.write(folder.resolve("again.json"), 1, tables);
        JsonSamples.assertHolds(folder.resolve("again.json"), sample);
    }

    @Test
    void theFirstReleasesTablesHaveNoLocks() throws IOException {
        assertThat(tables("""
                {"format": 1, "lastNode": 8, "lastHandle": 2, "roots": {"/tmp": 3}, "names": [], "handles": []}
                """))
                .isEqualTo(new StoredTables(
                        8,
                        2,
                        Map.of("/tmp", 3L),
                        List.of(),
                        List.of(),
                        OptionalLong.empty(),
                        List.of(),
                        Optional.empty(),
                        List.of(),
                        List.of()));
    }

    @Test
    void whereAMountLed() throws IOException {
        Path app = Files.createDirectory(folder.toRealPath().resolve("app"));
        String sample = "{\"format\": 1, \"host\": \"%1$s\", \"real\": \"%1$s\"}".formatted(app);
        Path file = folder.resolve("mounts/" + Hashes.of(app.toString().getBytes(UTF_8)) + ".json");
        MountHistory history = new MountHistory(folder);
        try (HostRoot root = HostRoot.open(app)) {
            history.remember(root);
        }
        JsonSamples.assertHolds(file, sample);

        JsonSamples.put(file, sample);
        Files.createSymbolicLink(app, Files.move(app, folder.resolve("moved")));
        try (HostRoot root = HostRoot.open(app)) {
            assertThat(history.obstacle(root).orElseThrow()).startsWith("was " + app);
        }
    }

    @Test
    void aDraftThatHasAName() throws IOException {
        Path draft = Files.createFile(folder.toRealPath().resolve(".bulkhead-draft-1"));
        String sample = "{\"format\": 1, \"folder\": \"%s\", \"name\": \".bulkhead-draft-1\"}"
                .formatted(Base64.getEncoder()
                        .encodeToString(draft.getParent().toString().getBytes(UTF_8)));
        DraftJournal journal = new DraftJournal(folder);
        try (Descriptor parent = Descriptor.of(folder);
                ScratchFolder entry = journal.add(parent, FileName.of(".bulkhead-draft-1"))) {
            JsonSamples.assertHolds(entry.path().resolve("draft.json"), sample);
        }

        JsonSamples.put(folder.resolve("writes/left/draft.json"), sample);
        journal.sweep();
        assertThat(draft).doesNotExist();
    }
}
