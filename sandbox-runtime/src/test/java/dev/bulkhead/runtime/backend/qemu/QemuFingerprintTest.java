package dev.bulkhead.runtime.backend.qemu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.backend.vm.HostCpu;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A saved VM resumes only under the fingerprint that it was saved with, so a new one costs users their memory. */
class QemuFingerprintTest {
    @Test
    void fingerprintsAreThoseOfVmsThatAreAlreadySaved() {
        HostCpu cpu = HostCpu.parse("model name\t: Some CPU\nbogomips\t: 5192.25\nflags\t\t: fpu sse2 vmx\n");
        QemuBinary older = new QemuBinary(Path.of("/usr/bin/qemu"), "7.2.1", 7, 2);
        QemuBinary newer = new QemuBinary(Path.of("/usr/bin/qemu"), "10.0.2", 10, 0);
        assertThat(List.of(
                        new QemuHardware(older, cpu, false, 1, 512, 1 << 30),
                        new QemuHardware(newer, cpu, false, 2, 1024, 1 << 30),
                        new QemuHardware(newer, cpu, true, 2, 1024, 1 << 30)))
                .map(QemuHardware::fingerprint)
                .containsExactly(
                        "59ebe99442da740945fb7658067f8beb",
                        "3bc670a3a13a3e8f40a4d6b7ff34ac45",
                        "840b0abdb3eea755b259fd7adb9a6cc9");
    }
}
