package dev.bulkhead.server.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;

/** It needs KVM, so only {@code bulkhead test --kvm-lab} runs it. */
@EnabledIf(value = "isInstalled", disabledReason = "there is no firecracker on PATH")
class FirecrackerContract extends MicrovmContract {
    static boolean isInstalled() {
        return Programs.find("firecracker").isPresent();
    }

    @Override
    String defaults() {
        return "vmm: firecracker";
    }

    @Override
    String backend() {
        return "firecracker";
    }

    @Override
    String accelerator() {
        return "kvm";
    }

    @Test
    void doctorNamesItAndRootUsesTheJailer() throws Exception {
        Rig.Ran doctor = rig.command("doctor");
        assertThat(doctor.exitCode()).as(doctor.out()).isZero();
        assertThat(doctor.out()).contains("firecracker for execute").containsPattern("ok +Firecracker +version");
        assertThat(doctor.out().contains("under its jailer")).isEqualTo(Programs.runningAsRoot());
        rig.out("true");
        // The jailer leaves this in the root that it makes.
        Path mark = Path.of("/proc/" + rig.vm("default", "execute").pid(), "root/firecracker.pid");
        assertThat(Files.exists(mark)).isEqualTo(Programs.runningAsRoot());
    }
}
