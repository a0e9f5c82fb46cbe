package dev.bulkhead.runtime.backend.firecracker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FirecrackerBinariesTest {
    @TempDir
    private Path folder;

    private void install(String name, String says) throws IOException {
        Path program = Files.writeString(folder.resolve(name), "#!/bin/sh\necho '" + says + "'\n");
        Files.setPosixFilePermissions(program, PosixFilePermissions.fromString("rwx------"));
    }

    private FirecrackerBinaries find(boolean withJailer) throws IOException, InterruptedException {
        return FirecrackerBinaries.find(
                name -> Optional.of(folder.resolve(name)).filter(Files::exists), withJailer);
    }

    @Test
    void aMissingOrOldOrBrokenProgramIsRefusedWithWhereToGetOne() throws Exception {
        assertThatThrownBy(() -> find(false))
                .hasMessageContainingAll("firecracker is not installed", "firecracker-microvm/firecracker");
        install("firecracker", "Firecracker v1.9.1");
        assertThatThrownBy(() -> find(false)).hasMessageContaining("version 1.9.1, which is too old");
        install("firecracker", "Illegal instruction");
        assertThatThrownBy(() -> find(false)).hasMessageContaining("It said: Illegal instruction");
        install("firecracker", "Firecracker v1.15.0");
        assertThat(find(false).version()).isEqualTo("1.15.0");
        install("firecracker", "Firecracker v2.0.0-dev");
        assertThat(find(false).version()).isEqualTo("2.0.0-dev");
    }

    @Test
    void theReleaseWhoseVsockBreaksOnRestoreIsRefusedAndItsNeighboursAreNot() throws Exception {
        for (String version : List.of("1.16.0", "1.16.0-dev")) {
            install("firecracker", "Firecracker v" + version);
            assertThatThrownBy(() -> find(false)).hasMessageContainingAll("version " + version, "vsock", "1.16.1");
        }
        for (String version : List.of("1.15.1", "1.16.1", "1.16.10", "1.17.0")) {
            install("firecracker", "Firecracker v" + version);
            assertThat(find(false).version()).isEqualTo(version);
        }
    }

    @Test
    void theJailerMustBeThereAndOfTheSameVersionOnlyIfItIsNeeded() throws Exception {
        install("firecracker", "Firecracker v1.16.1");
        assertThat(find(false).jailer()).isEmpty();
        assertThatThrownBy(() -> find(true)).hasMessageContaining("jailer is not installed");
        install("jailer", "Jailer v1.15.1");
        assertThatThrownBy(() -> find(true)).hasMessageContaining("its jailer is 1.15.1");
        install("jailer", "Jailer v1.16.1");
        assertThat(find(true).jailer()).contains(folder.resolve("jailer").toRealPath());
    }
}
