package dev.bulkhead.runtime.oci;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.fixtures.ImageLayer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImageTreeTest {
    @TempDir
    private Path folder;

    private List<String> flattened(ImageLayer... layers) throws IOException {
        ImageTree tree = new ImageTree(Files.createTempDirectory(folder, "").resolve("content"), 100);
        for (ImageLayer layer : layers) {
            tree.apply(new ByteArrayInputStream(layer.toTar()));
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        tree.writeTar(out);
        List<String> lines = new ArrayList<>();
        try (TarArchiveInputStream tar =
                new TarArchiveInputStream(new ByteArrayInputStream(out.toByteArray()), UTF_8.name())) {
            for (TarArchiveEntry entry; (entry = tar.getNextEntry()) != null; ) {
                String link = entry.isLink() ? "= " : entry.isSymbolicLink() ? "-> " : "";
                lines.add((entry.getName() + " " + link + entry.getLinkName() + new String(tar.readAllBytes(), UTF_8))
                        .strip());
            }
        }
        return lines;
    }

    @Test
    void aWhiteoutRemovesWhatLowerLayersMadeAndNothingOfItsOwn() throws IOException {
        assertThat(flattened(
                        new ImageLayer().file("gone/a", "1").file("kept", "2").file("again/old", "3"),
                        new ImageLayer()
                                .file(".wh.gone", "")
                                .file("again/new", "4")
                                .file(".wh.again", "")
                                .file("nowhere/.wh.x", "")
                                .file("kept/.wh.x", "")
                                .file(".wh...", "")))
                .containsExactly("again/", "again/new 4", "kept 2");
    }

    @Test
    void anOpaqueFolderKeepsOnlyItsOwnLayerWhereverTheMarkStands() throws IOException {
        assertThat(flattened(
                        new ImageLayer().file("d/old", "1").file("d/sub/old", "2"),
                        new ImageLayer()
                                .file("d/sub/before", "3")
                                .file("d/.wh..wh..opq", "")
                                .file("d/after", "4")))
                .containsExactly("d/", "d/after 4", "d/sub/", "d/sub/before 3");
    }

    @Test
    void aFolderMergesWithAFolderAndReplacesAnythingElse() throws IOException {
        assertThat(flattened(
                        new ImageLayer().file("a/x", "1").file("b/x", "2").link("c", "a"),
                        new ImageLayer().folder("a").file("b", "3").folder("c")))
                .containsExactly("a/", "a/x 1", "b 3", "c/");
    }

    @Test
    void aHardLinkKeepsItsContentWhenItsTargetIsReplaced() throws IOException {
        assertThat(flattened(
                        new ImageLayer().file("a", "old").hardLink("b", "a"),
                        new ImageLayer().hardLink("c", "./b").file("a", "new")))
                .containsExactly("a new", "b old", "c = b");
    }

    @Test
    void linksAndAbsoluteNamesLeadOnlyIntoTheImage() throws IOException {
        Path outside = Files.writeString(folder.resolve("outside"), "host");
        List<String> lines = flattened(new ImageLayer()
                .link("up", "../../..")
                .file("up/one", "1")
                .file("/two", "2")
                .link("out", folder.toString())
                .file("out/outside", "image")
                .link("ünï", outside.toString())
                .file("ünï", "3"));

        assertThat(lines).contains("one 1", "two 2", "ünï 3", outside.toString().substring(1) + " image");
        assertThat(outside).hasContent("host");
    }

    @Test
    void devicesAreLeftOut() throws IOException {
        assertThat(flattened(new ImageLayer().device("dev/sda").file("dev/plain", "1")))
                .containsExactly("dev/", "dev/plain 1");
    }

    @Test
    void aNameMayGoUpButNotOut() throws IOException {
        assertThat(flattened(new ImageLayer().file("a/../b", "1"))).containsExactly("b 1");
        assertThatThrownBy(() -> flattened(new ImageLayer().file("a/../../b", "1")))
                .hasMessageContaining("leads out of the image");
    }

    @Test
    void aHardLinkToAFileOfTheHostIsRefused() throws IOException {
        Path outside = Files.writeString(folder.resolve("outside"), "host");
        assertThatThrownBy(() -> flattened(new ImageLayer().hardLink("a", outside.toString())))
                .hasMessageContaining("not a file of the image");
        assertThatThrownBy(() -> flattened(new ImageLayer().folder("d").hardLink("d/a", "d")))
                .hasMessageContaining("not a file of the image");
    }

    @Test
    void circlesDepthAndSizeAreBounded() throws IOException {
        assertThatThrownBy(() -> flattened(new ImageLayer().link("a", "a").file("a/x", "")))
                .hasMessageContaining("more than 40 links");
        assertThat(flattened(new ImageLayer().file("d/".repeat(150) + "x", ""))).hasSize(151);
        assertThatThrownBy(() -> flattened(new ImageLayer().file("d/".repeat(250) + "x", "")))
                .hasMessageContaining("200 folders");
        assertThat(flattened(new ImageLayer().file("a", "x".repeat(100)))).hasSize(1);
        assertThatThrownBy(() -> flattened(new ImageLayer().file("a", "x".repeat(101))))
                .hasMessageContaining("limits.disk");
        assertThatThrownBy(() -> flattened(new ImageLayer().file("a", "").file("a/b", "")))
                .hasMessageContaining("has to be a folder");
    }
}
