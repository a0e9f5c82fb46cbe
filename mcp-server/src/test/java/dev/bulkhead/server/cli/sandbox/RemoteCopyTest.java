package dev.bulkhead.server.cli.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RemoteCopyTest {
    @TempDir
    Path home;

    /** Each entry is a name, or a link's name, an arrow and its target. */
    private static InputStream archive(String... entries) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes)) {
            for (String text : entries) {
                String[] parts = text.split(" -> ", -1);
                TarArchiveEntry entry = parts.length == 1
                        ? new TarArchiveEntry(text, true)
                        : new TarArchiveEntry(parts[0], TarArchiveEntry.LF_SYMLINK);
                entry.setLinkName(parts[parts.length - 1]);
                tar.putArchiveEntry(entry);
                tar.closeArchiveEntry();
            }
        }
        return new ByteArrayInputStream(bytes.toByteArray());
    }

    @ParameterizedTest
    @ValueSource(strings = {"top/../out", "top/link/out", "top/link", "top//tmp/out"})
    void noEntryLeadsOutOfItsFolder(String last) throws IOException {
        Path draft = Files.createDirectory(home.resolve("draft"));
        InputStream archive = archive("top/", "top/fine", "top/link -> ..", last);
        assertThatThrownBy(() -> RemoteCopy.unpack(archive, draft.resolve("top")))
                .isInstanceOf(IOException.class);
        assertThat(draft.resolve("top/fine")).exists();
        assertThat(draft.resolve("out")).doesNotExist();
    }
}
