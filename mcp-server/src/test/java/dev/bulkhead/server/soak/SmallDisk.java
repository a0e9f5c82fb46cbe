package dev.bulkhead.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** A file system of the soak's own, which it can fill without harm to the machine. */
final class SmallDisk {
    private static final long LARGEST = 4L << 30;

    private final Path ballast;
    private final FileStore store;

    SmallDisk(Path folder) throws IOException {
        ballast = folder.resolve("ballast");
        store = Files.getFileStore(folder);
        assertThat(store.type()).isEqualTo("tmpfs");
        assertThat(store.getTotalSpace()).isLessThanOrEqualTo(LARGEST);
        assertThat(folder).isEmptyDirectory();
    }

    /** Takes all but about this many bytes. */
    void fill(long room) throws IOException {
        byte[] block = new byte[1 << 20];
        try (OutputStream out = Files.newOutputStream(ballast, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            for (long excess = store.getUsableSpace() - room; excess > 0; excess = store.getUsableSpace() - room) {
                out.write(block, 0, (int) Math.min(block.length, excess));
            }
        } catch (IOException e) {
            // The server may have taken the last of it.
            if (!e.toString().contains("No space left")) {
                throw e;
            }
        }
    }

    void free() throws IOException {
        Files.deleteIfExists(ballast);
    }
}
