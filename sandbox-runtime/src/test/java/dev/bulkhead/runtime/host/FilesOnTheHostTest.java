package dev.bulkhead.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FilesOnTheHostTest {
    @TempDir
    Path home;

    @Test
    void aTreeOfAnyDepthAndModeIsDeletedWithoutFollowingLinks() throws IOException {
        Path kept =
                Files.writeString(Files.createDirectory(home.resolve("kept")).resolve("file"), "x");
        Descriptor at = Descriptor.of(Files.createDirectory(home.resolve("tree")));
        for (int depth = 0; depth < 3000; depth++) {
            try (Descriptor folder = at) {
                folder.makeLink(
                        FileName.of(new byte[] {-1}),
                        kept.getParent().toString().getBytes(UTF_8));
                folder.makeFolder(FileName.of("deeper"), 0700);
                at = folder.folder(FileName.of("deeper"));
                folder.setMode(0);
            }
        }
        at.close();
        Folders.delete(home.resolve("tree"));
        assertThat(Folders.list(home)).containsExactly(kept.getParent());
        assertThat(kept).exists();
    }

    @Test
    void aSealedCopyCanBeReadAndOpenedForWritingButNotChanged() throws IOException {
        try (Descriptor sealed = SparseFiles.sealedCopy(Files.writeString(home.resolve("memory"), "content"))) {
            assertThatThrownBy(() -> Files.writeString(sealed.path(), "changed", StandardOpenOption.WRITE))
                    .hasMessageContaining("not permitted");
            assertThat(Files.readString(sealed.path())).isEqualTo("content");
        }
    }

    @Test
    void aSweepRemovesOnlyScratchFoldersThatNobodyHolds() throws IOException {
        Files.createDirectories(home.resolve("orphan/inner"));
        try (ScratchFolder held = ScratchFolder.create(home)) {
            ScratchFolder.sweep(home);
            assertThat(Folders.list(home)).containsExactly(held.path());
        }
        assertThat(home).isEmptyDirectory();
    }

    @Test
    void aStoredFileOfANewerFormatOrWithNoneIsRefused() throws IOException {
        Path file = home.resolve("stored.json");
        StoredJson.write(file, StoredJson.create(2).put("a", 1));
        assertThat(StoredJson.read(file, 2).path("a").asInt()).isEqualTo(1);
        assertThatThrownBy(() -> StoredJson.read(file, 1)).hasMessageContaining("Upgrade Bulkhead");
        assertThatThrownBy(() -> StoredJson.read(Files.writeString(file, "{\"form"), 1))
                .hasMessageContaining("damaged");
    }
}
