package dev.bulkhead.server.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

class NoFallBackIT {
    @Test
    void withoutFirecrackerItsToolIsRefusedAndDoctorNamesEachBackEndAndTheMend() throws Exception {
        try (Rig rig = new Rig()) {
            for (String program : List.of("qemu-system-x86_64", "bwrap", "setpriv")) {
                Files.createSymbolicLink(
                        rig.home.resolve(program), Programs.find(program).orElseThrow());
            }
            rig.env("PATH", rig.home.toString())
                    .policy("tools: {execute: {vmm: firecracker}}")
                    .start();
            assertThat(rig.refused("execute", "code", "true")).contains("firecracker is not installed");
            assertThat(rig.processes()).isEmpty();
            rig.ok("write_file", "path", "file", "content", "by QEMU");

            Rig.Ran doctor = rig.command("doctor");
            assertThat(doctor.exitCode()).isEqualTo(1);
            assertThat(doctor.out())
                    .containsPattern("back end +firecracker for execute\n")
                    .containsPattern("back end +qemu for .*write_file")
                    .containsPattern("fail +Firecracker .*firecracker-microvm/firecracker");
        }
    }
}
