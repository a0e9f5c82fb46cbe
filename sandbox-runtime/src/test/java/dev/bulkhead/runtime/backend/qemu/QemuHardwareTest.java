package dev.bulkhead.runtime.backend.qemu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.backend.vm.HostCpu;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class QemuHardwareTest {
    private static final HostCpu CPU =
            HostCpu.parse("model name\t: Some CPU\nbogomips\t: 5192.25\nflags\t\t: fpu sse2\n\nflags : vmx\n");
    private static final QemuBinary QEMU = new QemuBinary(Path.of("/usr/bin/qemu"), "7.2.1", 7, 2);

    private static QemuHardware machine(QemuBinary qemu, boolean kvm, long memory, long disk) {
        return new QemuHardware(qemu, CPU, kvm, 1, memory, disk);
    }

    @Test
    void kvmIsNotTriedOnAProcessorWithoutVirtualization() {
        assertThat(CPU.tscKilohertz()).isEqualTo(2_596_000);
        assertThat(QemuDriver.kvmObstacle(CPU)).get().asString().contains("neither vmx nor svm");
        assertThat(HostCpu.parse("flags : fpu svm\n").hasVirtualization()).isTrue();
    }

    @Test
    void aSavedStateIsTiedToQemuTheAcceleratorAndTheSize() {
        assertThat(machine(QEMU, false, 512, 1).fingerprint())
                .isEqualTo(machine(QEMU, false, 512, 1).fingerprint());
        assertThat(List.of(
                        machine(QEMU, false, 512, 1),
                        machine(new QemuBinary(QEMU.program(), "7.2.2", 7, 2), false, 512, 1),
                        machine(QEMU, true, 512, 1),
                        machine(QEMU, false, 1024, 1),
                        machine(QEMU, false, 512, 2)))
                .map(QemuHardware::fingerprint)
                .doesNotHaveDuplicates();
    }

    @Test
    void theKernelDoesWithoutCmpxchg16bOnlyWhereThatIsEmulatedWrongly() {
        QemuBinary mended = new QemuBinary(QEMU.program(), "8.0.0", 8, 0);
        assertThat(List.of(machine(QEMU, false, 512, 1), machine(QEMU, true, 512, 1), machine(mended, false, 512, 1)))
                .map(machine -> String.join(" ", machine.command(QemuHardware.Memory.SHARED_FILE))
                        .contains("clearcpuid=cx16"))
                .containsExactly(true, false, false);
    }

    @Test
    void onlyEmulationGivesUpMitigationsAndNoVmHasANetworkCard() {
        String emulated = String.join(" ", machine(QEMU, false, 512, 1).command(QemuHardware.Memory.SHARED_FILE));
        String accelerated = String.join(" ", machine(QEMU, true, 512, 1).command(QemuHardware.Memory.SHARED_FILE));
        assertThat(emulated).contains("-accel tcg", "mitigations=off norandmaps");
        assertThat(accelerated).contains("-accel kvm").doesNotContain("mitigations", "norandmaps");
        assertThat(List.of(emulated, accelerated))
                .allSatisfy(command -> assertThat(command)
                        .contains("-nodefaults", "-sandbox on")
                        .doesNotContain("net", "-nic"));
    }
}
