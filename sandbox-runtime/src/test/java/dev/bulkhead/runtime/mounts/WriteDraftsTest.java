package dev.bulkhead.runtime.mounts;

import static dev.bulkhead.runtime.mounts.Kernel.RENAME;
import static dev.bulkhead.runtime.mounts.Kernel.WRITABLE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WriteDraftsTest {
    private static final String DRAFT = ".bulkhead-draft-1";

    @TempDir
    Path home;

    private MountedProject project;

    @BeforeEach
    void start() throws IOException {
        project = new MountedProject(home);
    }

    @AfterEach
    void stop() {
        project.close();
    }

    @Test
    void aDraftHasNoNameOnTheHostUntilItTakesItsPlace() throws IOException {
        Kernel kernel = project.startVm("tenant", ToolName.WRITE_FILE);
        kernel.create(WRITABLE, DRAFT, 0644, "content");
        assertThat(project.folder).isEmptyDirectory();
        assertThat(kernel.errno(RENAME, WRITABLE, WRITABLE, DRAFT, "file")).isZero();
        kernel.close();
        assertThat(Folders.list(project.folder)).containsExactly(project.folder.resolve("file"));
        assertThat(project.folder.resolve("file")).hasContent("content");
        assertThat(project.state.resolve("writes")).isEmptyDirectory();
        assertThat(List.of(project.diskUsage.bytes(), project.diskUsage.files()))
                .containsExactly(7L, 1L);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aVmThatEndsInMidWriteLeavesNothingAndIsChargedNothing(boolean named) throws IOException {
        Kernel kernel = project.startVm("tenant", ToolName.WRITE_FILE);
        kernel.create(WRITABLE, DRAFT, 0644, "content");
        if (named) {
            assertThat(kernel.read(kernel.find(DRAFT))).isEqualTo("content");
        }
        kernel.close();
        assertThat(project.folder).isEmptyDirectory();
        assertThat(List.of(project.diskUsage.bytes(), project.diskUsage.files()))
                .containsExactly(0L, 0L);
    }

    @Test
    void theNextServerRemovesAKilledOnesDraftButNeitherALiveOneNorAUsersFile() throws Exception {
        project.startVm().create(WRITABLE, ".bulkhead-draft-mine", 0644, "the user's");
        Kernel kernel = project.startVm("tenant", ToolName.WRITE_FILE);
        kernel.create(WRITABLE, DRAFT, 0644, "content");
        kernel.find(DRAFT);
        new ServerMounts(project.state).close();
        assertThat(project.folder.resolve(DRAFT)).exists();

        // A copy of the entry has no lock, just as after a kill.
        project.run("cp -r ../../state/writes/* ../../state/writes/killed");
        new ServerMounts(project.state).close();
        assertThat(Folders.list(project.folder)).containsExactly(project.folder.resolve(".bulkhead-draft-mine"));
        assertThat(project.state.resolve("writes/killed")).doesNotExist();
    }
}
