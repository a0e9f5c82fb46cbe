package dev.bulkhead.server.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a back end with virtual machines must do besides. */
abstract class MicrovmContract extends Contract {
    @Test
    void theMonitorIsConfinedAndUsesKvmExactlyWhenItSaysSo() throws IOException {
        String guest =
                rig.out("cat /sys/devices/system/clocksource/*/available_clocksource; grep -m1 flags /proc/cpuinfo");
        Path monitor = Path.of("/proc/" + rig.vm("default", "execute").pid());
        assertThat(Files.readString(monitor.resolve("comm"))).startsWith(backend());
        List<String> open = new ArrayList<>();
        for (Path descriptor : Rig.files(monitor.resolve("fd"), 1)) {
            open.add(Files.readSymbolicLink(descriptor).toString());
        }
        if (accelerator().equals("kvm")) {
            assertThat(open).contains("anon_inode:kvm-vcpu:0");
            // A guest that could start VMs of its own would reach much more of the host's kernel.
            assertThat(guest).contains("kvm-clock").doesNotContainPattern("\\b(vmx|svm)\\b");
        } else {
            assertThat(open).noneMatch(file -> file.contains("kvm"));
            assertThat(guest).doesNotContain("kvm-clock");
        }

        assertThat(Files.readString(monitor.resolve("status")))
                .contains("NoNewPrivs:\t1", "CapEff:\t0000000000000000", "CapPrm:\t0000000000000000")
                .doesNotContainPattern("(Uid|Gid|Groups):.*\\b0\\b");
        for (String namespace : List.of("net", "mnt", "pid", "ipc")) {
            assertThat(Files.readSymbolicLink(monitor.resolve("ns/" + namespace)))
                    .isNotEqualTo(Files.readSymbolicLink(Path.of("/proc/self/ns/" + namespace)));
        }
        assertThat(Path.of(monitor + "/root" + rig.home)).doesNotExist();
    }

    @Test
    void aVmRunsOnAfterAPauseThatFailedAndTheNextPauseMissesNothing() throws IOException {
        rig.out("X=before; head -c 1M /dev/urandom >/dev/shm/old; md5sum /dev/shm/old >sum", "sandbox", "work");
        // A folder in the way fails the pause's last step, when the VM has been stopped and saved.
        Path obstacle = Files.createDirectories(rig.folder("work").resolve("paused/obstacle"));
        assertThat(rig.refused("sandbox", "action", "pause", "sandbox", "work"))
                .contains("still running and nothing was lost");
        Files.delete(obstacle);
        Files.delete(obstacle.getParent());
        rig.out("Y=after", "sandbox", "work");
        rig.ok("sandbox", "action", "pause", "sandbox", "work");
        assertThat(rig.out("md5sum --quiet -c sum && echo $X $Y", "sandbox", "work"))
                .isEqualTo("before after");
    }

    @Test
    void aMonitorThatDiesIsReplacedAndFilesAreKept() {
        rig.out("echo kept >file");
        ProcessHandle monitor = rig.vm("default", "execute");
        monitor.destroyForcibly();
        Rig.eventually("its jail has ended", () -> rig.processes().isEmpty());
        assertThat(rig.out("cat file")).isEqualTo("kept");
    }
}
