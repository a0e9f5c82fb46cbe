package dev.bulkhead.runtime.mounts;

import static dev.bulkhead.runtime.mounts.Kernel.CREATE;
import static dev.bulkhead.runtime.mounts.Kernel.LINK;
import static dev.bulkhead.runtime.mounts.Kernel.LOOKUP;
import static dev.bulkhead.runtime.mounts.Kernel.OPEN;
import static dev.bulkhead.runtime.mounts.Kernel.READ_ONLY;
import static dev.bulkhead.runtime.mounts.Kernel.RENAME;
import static dev.bulkhead.runtime.mounts.Kernel.WRITABLE;
import static dev.bulkhead.runtime.mounts.Kernel.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileServerTest {
    @TempDir
    Path home;

    private Kernel kernel;

    @BeforeEach
    void start() throws IOException {
        kernel = new Kernel(home);
    }

    @AfterEach
    void stop() {
        kernel.close();
    }

    @Test
    void aNameIsNeverAPath() {
        assertThat(kernel.read(kernel.number(LOOKUP, WRITABLE, "file"))).isEqualTo("free");
        for (String name : List.of("..", ".", "", "../outside", "/etc", "sub/..")) {
            assertThat(kernel.errno(LOOKUP, WRITABLE, name)).as(name).isEqualTo(Errno.EINVAL);
        }
    }

    @Test
    void aLinkIsNeitherOpenedNorEntered() {
        assertThat(kernel.errno(OPEN, kernel.number(LOOKUP, WRITABLE, "link"), 0, 0))
                .isEqualTo(Errno.EINVAL);
        long out = kernel.number(LOOKUP, WRITABLE, "out");
        assertThat(kernel.errno(LOOKUP, out, "file")).isEqualTo(Errno.ENOTDIR);
        assertThat(kernel.errno(CREATE, out, 1, 0644, 0L, "new")).isEqualTo(Errno.ENOTDIR);
    }

    @Test
    void nothingCrossesFromAReadOnlyShareAndAReadingHandleCannotWrite() {
        long file = kernel.number(LOOKUP, READ_ONLY, "file");
        assertThat(kernel.errno(LINK, WRITABLE, file, "alias")).isEqualTo(Errno.EXDEV);
        assertThat(kernel.errno(RENAME, READ_ONLY, WRITABLE, "file", "moved")).isEqualTo(Errno.EXDEV);
        assertThat(kernel.errno(OPEN, file, 01000, 0))
                .as("O_TRUNC with O_RDONLY")
                .isEqualTo(Errno.EROFS);
        assertThat(kernel.errno(WRITE, file, kernel.number(OPEN, file, 0, 0), 0L, 1, 0, 0L, 0L, "x"))
                .isEqualTo(Errno.EBADF);
        assertThat(kernel.errno(LINK, WRITABLE, kernel.number(LOOKUP, WRITABLE, "file"), "alias"))
                .isZero();
    }

    @Test
    void aWriteFarBeyondTheEndCountsInFull() {
        long file = kernel.number(LOOKUP, WRITABLE, "file");
        long handle = kernel.number(OPEN, file, 1, 0);
        assertThat(kernel.errno(WRITE, file, handle, 1L << 20, 1, 0, 0L, 0L, "x"))
                .isZero();
        assertThat(kernel.errno(WRITE, file, handle, 1L << 30, 1, 0, 0L, 0L, "x"))
                .isEqualTo(Errno.ENOSPC);
        assertThat(kernel.server.drainNotes()).singleElement().asString().contains("limits.disk");
    }

    @Test
    void handlesAreBounded() {
        long file = kernel.number(LOOKUP, WRITABLE, "file");
        for (int i = 0; i < OpenFiles.MAX_HANDLES; i++) {
            assertThat(kernel.errno(OPEN, file, 0, 0)).isZero();
        }
        assertThat(kernel.errno(OPEN, file, 0, 0)).isEqualTo(Errno.ENFILE);
    }

    @Test
    void swappingAFolderWithALinkDuringRequestsNeverLeadsOutside() throws Exception {
        Files.writeString(Files.createDirectory(home.resolve("rw/dir")).resolve("file"), "inside");
        AtomicBoolean racing = new AtomicBoolean(true);
        var swapper = Threads.submit("file-server-test", () -> {
            try (Descriptor folder = Descriptor.of(home.resolve("rw"))) {
                while (racing.get()) {
                    folder.exchange(FileName.of("dir"), folder, FileName.of("out"));
                }
            }
            return true;
        });
        Set<String> seen = new HashSet<>();
        for (int i = 0; i < 5000 || (!seen.contains("inside") && i < 500_000); i++) {
            seen.add(kernel.read(
                    kernel.number(LOOKUP, kernel.number(LOOKUP, WRITABLE, i % 2 == 0 ? "dir" : "out"), "file")));
        }
        racing.set(false);
        Threads.outcome(swapper);
        assertThat(seen).contains("inside").doesNotContain(Kernel.FORBIDDEN);
    }
}
