package dev.bulkhead.runtime.review;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fixtures.JsonSamples;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.ReviewedProject;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Stops an apply where a kill could: with its journal written, and any part of its steps taken. */
class InterruptedApplyTest {
    private static final String BEFORE = "changed=old d/removed=old swapped=old";
    private static final String AFTER = "changed=new new/added=new swapped/inside=new";

    @TempDir
    Path home;

    private Path host;
    private ReviewFolder folder;
    private ReviewLayers layers;

    @BeforeEach
    void changeAProject() throws IOException {
        host = home.resolve("host");
        for (String file : List.of("changed", "d/removed", "swapped")) {
            Files.createDirectories(host.resolve(file).getParent());
            Files.writeString(host.resolve(file), "old");
        }
        folder = ReviewFolder.of(home.resolve("reviews"), host);
        folder.prepare(host, Mount.parseFlag(host + ":/src:review"));
        DiskUsage usage = new DiskUsage(0, 0);
        layers = new ReviewLayers(folder, Files.createDirectory(home.resolve("staging")), usage);
        try (Descriptor top = Descriptor.of(host);
                FileTree tree = layers.open(
                        Share.of(GuestPath.WORKSPACE, host, true, usage, Limits.DEFAULT), Optional.of(top));
                TreePath inner = tree.root().child(FileName.of("d"))) {
            inner.remove(FileName.of("removed"), false);
            tree.root().remove(FileName.of("d"), true);
            for (String name : List.of("changed", "swapped")) {
                try (TreePath file = tree.root().child(FileName.of(name))) {
                    file.writable();
                }
            }
        }
        Files.delete(folder.upper().resolve("swapped"));
        for (String file : List.of("changed", "new/added", "swapped/inside")) {
            Files.createDirectories(folder.upper().resolve(file).getParent());
            Files.writeString(folder.upper().resolve(file), "new");
        }
    }

    private Review review() throws IOException {
        Review review = new Review(GuestPath.WORKSPACE, folder, ReviewedProject.unguarded(host));
        review.select(List.of());
        return review;
    }

    private void applyUpTo(int steps) throws IOException {
        try (Review review = review();
                ReviewedProject project = ReviewedProject.unguarded(host)) {
            ApplyJournal journal = ApplyJournal.begin(folder, review.changes(), project.folder());
            ApplyJournal.Plan part =
                    new ApplyJournal.Plan(journal.plan.steps().subList(0, steps), List.of(), List.of());
            assertThat(new HostWriter(project, journal, part).run()).isEmpty();
            Files.writeString(host.resolve(".bulkhead-apply-draft"), "half");
        }
    }

    private String hostFiles() {
        return Stream.of(host)
                .flatMap(InterruptedApplyTest::walk)
                .filter(path -> !Files.isDirectory(path) || walk(path).count() == 1)
                .map(path -> host.relativize(path) + "="
                        + (Files.isDirectory(path) ? "" : Assertions.contentOf(path.toFile())))
                .sorted()
                .collect(Collectors.joining(" "));
    }

    private static Stream<Path> walk(Path top) {
        try (Stream<Path> all = Files.walk(top)) {
            return all.toList().stream();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5})
    void itCanBeFinishedWithWhatWasApprovedWhateverTheSandboxHasDoneSince(int steps) throws IOException {
        applyUpTo(steps);
        Files.writeString(folder.upper().resolve("changed"), "newer");
        try (Review review = review()) {
            assertThat(review.isInterrupted()).isTrue();
            assertThat(review.finish(layers)).hasSize(5);
            assertThat(hostFiles()).isEqualTo(AFTER);
            assertThat(review.changes().changes()).singleElement().matches(change -> !change.conflict());
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5})
    void itCanBeUndoneAndTheSandboxKeepsItsChanges(int steps) throws IOException {
        applyUpTo(steps);
        try (Review review = review()) {
            assertThat(review.undo()).isEmpty();
            assertThat(hostFiles()).isEqualTo(BEFORE);
            assertThat(review.isInterrupted()).isFalse();
            assertThat(review.changes().changes()).hasSize(5).noneMatch(Change::conflict);
        }
    }

    @Test
    void neitherWayOverwritesWhatTheOwnerHasWrittenSince() throws IOException {
        applyUpTo(2);
        Files.writeString(host.resolve("changed"), "the owner's");
        try (Review review = review()) {
            assertThatThrownBy(() -> review.finish(layers))
                    .hasMessageContaining("conflict")
                    .hasMessageContaining("--undo");
            assertThat(review.undo()).containsExactly("changed");
            assertThat(hostFiles()).isEqualTo(BEFORE.replace("changed=old", "changed=the owner's"));
        }
    }

    @Test
    void aFolderThatBecomesALinkIsNotFollowedAndAllElseIsPutBack() throws IOException {
        Path outside = Files.createDirectory(home.resolve("outside"));
        try (Review review = review()) {
            assertThat(review.changes().conflicts()).isEmpty();
            Files.createSymbolicLink(host.resolve("new"), outside);
            assertThatThrownBy(() -> review.apply(layers)).hasMessageContaining("Nothing was applied");
        }
        Files.delete(host.resolve("new"));
        assertThat(outside).isEmptyDirectory();
        assertThat(hostFiles()).isEqualTo(BEFORE);
    }

    @Test
    void theStoredFormsStayReadable() throws IOException {
        applyUpTo(0);
        String old = Hashes.of("old".getBytes(UTF_8));
        assertThat(folder.folder().resolve("originals.jsonl"))
                .content()
                .contains("\n{\"format\":1,\"path\":\"changed\",\"fingerprint\":\"100644 " + old + "\"}");
        JsonSamples.assertHolds(
                folder.folder().resolve("review.json"),
                "{\"format\": 1, \"host\": \"%s\", \"at\": \"/src\", \"hide\": [], \"unprotect\": []}".formatted(host));
        JsonSamples.put(folder.journal().resolve("journal.json"), """
                {"format": 1, "steps": [{"path": "d/removed", "from": {"mode": 33188, "size": 3, "hash": "%s"}}],
                 "removedFolders": ["d"], "addedFolders": []}
                """.formatted(old));
        try (Review review = review()) {
            review.finish(layers);
        }
        assertThat(host.resolve("d")).doesNotExist();
    }
}
