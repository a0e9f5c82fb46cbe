package dev.bulkhead.runtime.registry;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CacheStoreTest {
    @TempDir
    Path folder;

    private static byte[] content(int fill) {
        byte[] bytes = new byte[1000];
        Arrays.fill(bytes, (byte) fill);
        return bytes;
    }

    @Test
    void theLeastRecentlyUsedGoFirst() throws IOException {
        CacheStore store = new CacheStore(folder, "one", 3500);
        for (int i = 0; i < 3; i++) {
            store.put("key" + i, output -> output.write(content(0))).close();
            Files.setLastModifiedTime(folder.resolve("key" + i), FileTime.fromMillis(i * 1000L));
        }
        store.open("key0").orElseThrow().close();
        store.put("key3", output -> output.write(content(0))).close();

        assertThat(Folders.list(folder))
                .map(file -> file.getFileName().toString().replaceFirst("@.*", ""))
                .containsExactly("key0", "key0", "key2", "key2", "key3", "key3");
    }

    @Test
    void noTenantPushesOutWhatAnotherHasStoredOrUsed() throws IOException {
        CacheStore quiet = new CacheStore(folder, "quiet", 3500);
        CacheStore busy = new CacheStore(folder, "busy", 2500);
        quiet.put("stored", output -> output.write(content(1))).close();
        busy.put("used", output -> output.write(content(2))).close();
        busy.put("unshared", output -> output.write(content(3))).close();
        quiet.open("used").orElseThrow().close();
        for (String key : List.of("stored", "used", "unshared")) {
            Files.setLastModifiedTime(
                    folder.resolve(key), FileTime.from(Instant.now().minusSeconds(60)));
        }
        for (int i = 0; i < 10; i++) {
            busy.put("flood" + i, output -> output.write(content(0))).close();
        }

        assertThat(Stream.of("stored", "used", "unshared").filter(quiet::has)).containsExactly("stored", "used");
        assertThat(IntStream.range(0, 10).filter(i -> busy.has("flood" + i))).hasSize(2);
    }

    @Test
    void aFileThatNoTenantHoldsOpensAndGoesOnlyAfterLongDisuse() throws IOException {
        Files.write(folder.resolve("earlier"), content(5));
        Path forgotten =
                Files.setLastModifiedTime(Files.write(folder.resolve("forgotten"), content(6)), FileTime.fromMillis(0));
        new CacheStore(folder, "other", 100)
                .put("key", output -> output.write(content(0)))
                .close();

        try (FileChannel entry =
                new CacheStore(folder, "one", 3500).open("earlier").orElseThrow()) {
            assertThat(Channels.newInputStream(entry)).hasBinaryContent(content(5));
        }
        assertThat(forgotten).doesNotExist();
    }

    @Test
    void aFileLargerThanTheStoreIsServedButNotKept() throws IOException {
        try (FileChannel entry = new CacheStore(folder, "one", 100).put("key", output -> output.write(content(7)))) {
            assertThat(Channels.newInputStream(entry)).hasBinaryContent(content(7));
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void onlyAbandonedDraftsAreSwept() throws IOException {
        Path live = Files.createFile(folder.resolve("live.draft"));
        Path dead = Files.setLastModifiedTime(Files.createFile(folder.resolve("dead.draft")), FileTime.fromMillis(0));
        new CacheStore(folder, "one", 3500)
                .put("key", output -> output.write(1))
                .close();

        assertThat(live).exists();
        assertThat(dead).doesNotExist();
    }

    @Test
    void serversThatShareAFullFolderSeeOnlyWholeEntries() throws IOException {
        IntStream.range(0, 200).parallel().forEach(i -> {
            CacheStore store = new CacheStore(folder, "one", 4000);
            String key = "key" + i % 7;
            try (FileChannel entry = store.open(key).orElse(null);
                    FileChannel fresh = store.put(key, output -> output.write(content(i % 7)))) {
                assertThat(Channels.newInputStream(entry == null ? fresh : entry))
                        .hasBinaryContent(content(i % 7));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        assertThat(Folders.list(folder))
                .filteredOn(file -> file.toString().contains("@"))
                .hasSizeLessThan(4);
    }
}
