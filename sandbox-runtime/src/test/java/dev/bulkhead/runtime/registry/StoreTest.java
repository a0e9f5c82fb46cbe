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
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoreTest {
    @TempDir
    Path folder;

    private static byte[] content(int fill) {
        byte[] bytes = new byte[1000];
        Arrays.fill(bytes, (byte) fill);
        return bytes;
    }

    @Test
    void theLeastRecentlyUsedGoFirst() throws IOException {
        Store store = new Store(folder, 3500);
        for (int i = 0; i < 3; i++) {
            store.put("key" + i, output -> output.write(content(0))).close();
            Files.setLastModifiedTime(folder.resolve("key" + i), FileTime.fromMillis(i * 1000L));
        }
        store.open("key0").orElseThrow().close();
        store.put("key3", output -> output.write(content(0))).close();

        assertThat(Folders.list(folder))
                .map(file -> file.getFileName().toString())
                .containsExactly("key0", "key2", "key3");
    }

    @Test
    void aFileLargerThanTheStoreIsServedButNotKept() throws IOException {
        try (FileChannel entry = new Store(folder, 100).put("key", output -> output.write(content(7)))) {
            assertThat(Channels.newInputStream(entry)).hasBinaryContent(content(7));
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void onlyAbandonedDraftsAreSwept() throws IOException {
        Path live = Files.createFile(folder.resolve("live.draft"));
        Path dead = Files.setLastModifiedTime(Files.createFile(folder.resolve("dead.draft")), FileTime.fromMillis(0));
        new Store(folder, 3500).put("key", output -> output.write(1)).close();

        assertThat(live).exists();
        assertThat(dead).doesNotExist();
    }

    @Test
    void serversThatShareAFullFolderSeeOnlyWholeEntries() throws IOException {
        IntStream.range(0, 200).parallel().forEach(i -> {
            Store store = new Store(folder, 4000);
            String key = "key" + i % 7;
            try (FileChannel entry = store.open(key).orElse(null);
                    FileChannel fresh = store.put(key, output -> output.write(content(i % 7)))) {
                assertThat(Channels.newInputStream(entry == null ? fresh : entry))
                        .hasBinaryContent(content(i % 7));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        assertThat(Folders.list(folder)).hasSizeLessThan(4);
    }
}
