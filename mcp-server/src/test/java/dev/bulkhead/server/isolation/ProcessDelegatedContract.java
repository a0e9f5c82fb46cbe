package dev.bulkhead.server.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** The process mode with a control group of its own, as systemd's {@code Delegate=yes} gives. The lab runs it. */
@EnabledIfSystemProperty(
        named = "bulkhead.delegated",
        matches = "true",
        disabledReason = "it needs an ordinary user who owns the control group above its own")
class ProcessDelegatedContract extends ProcessIT {
    private Path group;

    @Override
    protected void configure() throws Exception {
        super.configure();
        String own = Files.readString(Path.of("/proc/self/cgroup")).strip().substring("0::".length());
        group = Files.createDirectory(Path.of("/sys/fs/cgroup", own).resolveSibling(rig.home.getFileName()));
        rig.through("sh", "-c", "echo $$ >\"$0/cgroup.procs\" && exec \"$@\"", group.toString());
    }

    private List<Path> guestGroups() {
        return Rig.files(group, 1).stream()
                .filter(path -> path.getFileName().toString().startsWith("guest-"))
                .toList();
    }

    @Test
    void aGuestRunsInAGroupWithItsLimitsWhichGoesWithIt() throws IOException {
        rig.out("sleep 600 &");
        assertThat(guestGroups()).hasSize(1);
        Path guest = guestGroups().get(0);
        assertThat(Files.readString(guest.resolve("memory.max"))).isEqualTo((256 << 20) + "\n");
        assertThat(Files.readString(guest.resolve("cpu.max"))).isEqualTo("100000 100000\n");
        ProcessHandle sleep = rig.processes().stream()
                .filter(process -> process.info().commandLine().orElse("").endsWith("sleep 600"))
                .findFirst()
                .orElseThrow();
        assertThat(Files.readString(Path.of("/proc/" + sleep.pid(), "cgroup")))
                .contains(guest.getFileName().toString());
        rig.deleteAll();
        assertThat(guestGroups()).isEmpty();
    }
}
