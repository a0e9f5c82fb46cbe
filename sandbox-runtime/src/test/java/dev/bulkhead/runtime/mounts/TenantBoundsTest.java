package dev.bulkhead.runtime.mounts;

import static dev.bulkhead.runtime.mounts.Kernel.CREATE;
import static dev.bulkhead.runtime.mounts.Kernel.LOOKUP;
import static dev.bulkhead.runtime.mounts.Kernel.MKDIR;
import static dev.bulkhead.runtime.mounts.Kernel.OPEN;
import static dev.bulkhead.runtime.mounts.Kernel.READDIR;
import static dev.bulkhead.runtime.mounts.Kernel.RELEASE;
import static dev.bulkhead.runtime.mounts.Kernel.WRITABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.host.Errno;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TenantBoundsTest {
    @TempDir
    Path home;

    /** Repeats a request until it fails, and returns how often it worked. */
    private static int untilRefused(int errno, IntSupplier request) {
        int count = 0;
        int last;
        while ((last = request.getAsInt()) == 0 && count < 10_000) {
            count++;
        }
        assertThat(last).isEqualTo(errno);
        return count;
    }

    private static int openAll(Kernel kernel) {
        long file = kernel.find("file");
        return untilRefused(Errno.ENFILE, () -> kernel.errno(OPEN, file, 0, 0));
    }

    @Test
    void aTenantsVmsShareHalfOfTheDescriptorsAndEachVmHasAFewWhateverOthersHold() throws Exception {
        try (MountedProject project = new MountedProject(home, "", 200, Long.MAX_VALUE)) {
            project.run("touch file");
            Kernel greedy = project.startVm("a", ToolName.EXECUTE);
            assertThat(openAll(greedy)).isEqualTo(64 + 100);
            assertThat(greedy.server.drainNotes()).singleElement().asString().contains("Your tenant's VMs");
            Kernel second = project.startVm("a", ToolName.EXECUTE);
            assertThat(openAll(second)).isEqualTo(64);
            assertThat(openAll(project.startVm("b", ToolName.EXECUTE))).isEqualTo(64 + 100);
            assertThat(openAll(project.startVm("c", ToolName.EXECUTE))).isEqualTo(64);
            greedy.ask(RELEASE, WRITABLE, 1L);
            assertThat(openAll(second)).isEqualTo(1);
            greedy.close();
            assertThat(openAll(second)).isEqualTo(99);
        }
    }

    @Test
    void aPauseIsNoWayRoundTheBoundAndTheVmResumesOnceThereIsRoom() throws Exception {
        try (MountedProject project = new MountedProject(home, "", 200, Long.MAX_VALUE)) {
            project.run("touch file");
            Kernel paused = project.startVm();
            long last = openAll(paused);
            paused.server.save(Files.createDirectory(home.resolve("saved")));
            paused.close();
            Kernel other = project.startVm();
            openAll(other);
            assertThatThrownBy(() -> project.resume(home.resolve("saved")))
                    .hasMessageContainingAll("nothing is lost", "Your tenant's VMs");
            other.close();
            assertThat(project.resume(home.resolve("saved")).errno(Kernel.READ, WRITABLE, last, 0L, 1))
                    .isZero();
        }
    }

    private static int list(Kernel kernel) {
        return kernel.errno(READDIR, WRITABLE, 0L, 0L, 512);
    }

    /** Begins the listing in new VMs until one is refused. */
    private static int listAll(MountedProject project, String tenant) throws IOException {
        for (int listed = 0; listed < 100; listed++) {
            Kernel kernel = project.startVm(tenant, ToolName.EXECUTE);
            if (list(kernel) == Errno.ENOMEM) {
                assertThat(kernel.server.drainNotes())
                        .singleElement()
                        .asString()
                        .contains("no memory left for your tenant");
                return listed;
            }
        }
        throw new AssertionError("No listing was refused.");
    }

    @Test
    void listingsAndKnownNamesTakeOnlyTheirTenantsPartOfTheHeap() throws Exception {
        try (MountedProject project = new MountedProject(home, "", Integer.MAX_VALUE, 4 << 20)) {
            project.run("seq 6000 | xargs touch; seq -f %0200.0f 6000 | xargs touch");
            int listed = listAll(project, "a");
            assertThat(listed).isPositive();
            assertThat(listAll(project, "a")).isZero();
            assertThat(listAll(project, "b")).isEqualTo(listed);

            Kernel walker = project.startVm("a", ToolName.EXECUTE);
            long first = walker.find("1");
            for (int name = 2; name <= 6000; name++) {
                assertThat(walker.number(LOOKUP, WRITABLE, Integer.toString(name)))
                        .isPositive();
            }
            assertThat(walker.errno(OPEN, first, 0, 0))
                    .as("the oldest name was dropped")
                    .isEqualTo(Errno.ESTALE);
        }
    }

    @Test
    void theGitFoldersThatOneTenantMakesNeitherPushOutNorOpenUpAnothers() throws Exception {
        try (MountedProject project = new MountedProject(home)) {
            Kernel owner = project.startVm("a", ToolName.EXECUTE);
            long own = owner.number(MKDIR, WRITABLE, 0755, 0, ".git");
            Kernel other = project.startVm("b", ToolName.EXECUTE);
            for (int i = 0; i < 300; i++) {
                long folder = other.number(MKDIR, WRITABLE, 0755, 0, "repository" + i);
                assertThat(other.errno(MKDIR, folder, 0755, 0, ".git")).isZero();
            }
            assertThat(other.errno(CREATE, other.find(".git"), 1, 0644, 0L, "config"))
                    .isEqualTo(Errno.EROFS);
            assertThat(owner.errno(CREATE, own, 1, 0644, 0L, "config")).isZero();
        }
    }
}
