package dev.bulkhead.runtime.mounts;

import static dev.bulkhead.runtime.mounts.Kernel.CREATE;
import static dev.bulkhead.runtime.mounts.Kernel.OPEN;
import static dev.bulkhead.runtime.mounts.Kernel.WRITABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostRootTest {
    @TempDir
    Path home;

    private MountedProject project;

    @BeforeEach
    void start() throws Exception {
        for (String folder : List.of("parent/app", "parent/neighbour", "outside", "outside/app")) {
            Files.writeString(Files.createDirectories(home.resolve(folder)).resolve("file"), folder);
        }
        Files.writeString(home.resolve("parent/app/token"), "secret");
        project = new MountedProject(home);
        // The file system's clock runs a tick behind.
        Instant loaded = Instant.now();
        while (!Files.getLastModifiedTime(Files.writeString(home.resolve("clock"), "x"))
                .toInstant()
                .isAfter(loaded)) {
            Thread.onSpinWait();
        }
    }

    @AfterEach
    void stop() {
        project.close();
    }

    private static String nextCallReads(Kernel kernel) {
        kernel.server.changes();
        return kernel.read(kernel.find("file"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "mv app app.old; ln -s ../outside app            | replaced by a link",
                "cd ..; mv parent old; ln -s outside parent      | lies in a folder that has been replaced by a link",
                "mv app app.old; mv neighbour app                | was elsewhere when the policy was loaded",
                "mv app app.old; touch app                       | another kind of file",
                "mv app app.old                                  | does not exist"
            })
    void whateverTakesItsNameEveryVmKeepsTheFolderThatWasMounted(String swap, String note) throws Exception {
        Kernel running = project.startVm();
        project.run("cd ..; " + swap);
        project.held.hold(List.of(project.policy));
        for (Kernel kernel :
                List.of(running, project.startVm(), project.pauseAndResume(project.startVm(), home.resolve("saved")))) {
            assertThat(nextCallReads(kernel)).isEqualTo("parent/app");
            assertThat(kernel.server.drainNotes()).singleElement().asString().contains(note);
            assertThat(kernel.find("token")).as("the secret's file").isZero();
        }
        running.create(WRITABLE, "new", 0644, "x");
        assertThat(Folders.list(home.resolve("outside"))).hasSize(2);
        assertThat(Folders.list(home.resolve("outside/app"))).hasSize(1);
    }

    @Test
    void theGitFolderThatIsJudgedIsTheOneThatIsServed() throws Exception {
        project.run("git init -q; git config core.hooksPath checks; mkdir checks");
        project.run("cd ..; mv app app.old; ln -s ../outside app");
        Kernel kernel = project.startVm();
        assertThat(kernel.errno(OPEN, kernel.find(".git/config"), 1, 0)).isEqualTo(Errno.EROFS);
        assertThat(kernel.errno(CREATE, kernel.find("checks"), 1, 0755, 0L, "pre-commit"))
                .isEqualTo(Errno.EROFS);
        assertThat(kernel.errno(OPEN, kernel.find("file"), 1, 0)).isZero();
    }

    @Test
    void aFolderThatIsDeletedAndClonedAgainIsTakenWithItsOwnProtectedFiles() throws Exception {
        Kernel running = project.startVm();
        project.run("cd ..; rm -r app");
        assertThatThrownBy(project::startVm).hasMessageContaining("does not exist");
        Files.writeString(Files.createDirectory(project.folder).resolve("file"), "cloned");
        project.run("git init -q; git config core.hooksPath .husky/_; mkdir .husky");
        for (Kernel kernel : List.of(running, project.startVm())) {
            assertThat(nextCallReads(kernel)).isEqualTo("cloned");
            assertThat(kernel.server.drainNotes()).isEmpty();
            assertThat(kernel.errno(CREATE, kernel.find(".husky"), 1, 0755, 0L, "pre-commit"))
                    .isEqualTo(Errno.EROFS);
        }
    }

    @Test
    void aDeletedFolderWithALinkInItsPlaceIsRefused() throws Exception {
        project.run("cd ..; rm -r app; ln -s ../outside app");
        assertThatThrownBy(project::startVm).hasMessageContaining("replaced by a link");
    }

    @Test
    void theNextServerRefusesALinkWhereAFolderWasUntilTheOperatorAcceptsIt() throws Exception {
        project.run("cd ..; mv app app.old; ln -s ../outside app");
        Path record = Folders.list(project.state.resolve("mounts")).get(0);
        try (MountedProject restarted = new MountedProject(home)) {
            assertThatThrownBy(restarted.mounts::check).hasMessageContaining("remove " + record);
            assertThatThrownBy(restarted::startVm).hasMessageContaining("a link has since been put there");
        }
        Files.delete(record);
        try (MountedProject restarted = new MountedProject(home)) {
            assertThat(nextCallReads(restarted.startVm())).isEqualTo("outside");
        }
    }

    @Test
    void theOperatorsOwnLinkIsFollowedOnceForEachStart() throws Exception {
        Path own = Files.createDirectories(home.resolve("own/parent")).getParent();
        Path link = Files.createSymbolicLink(own.resolve("parent/app"), home.resolve("parent/neighbour"));
        try (MountedProject first = new MountedProject(own)) {
            Files.delete(link);
            Files.createSymbolicLink(link, home.resolve("outside"));
            Kernel kernel = first.startVm();
            assertThat(nextCallReads(kernel)).isEqualTo("parent/neighbour");
            assertThat(kernel.server.drainNotes()).singleElement().asString().contains("Restart the server");
        }
        try (MountedProject second = new MountedProject(own)) {
            assertThat(nextCallReads(second.startVm())).isEqualTo("outside");
        }
    }
}
