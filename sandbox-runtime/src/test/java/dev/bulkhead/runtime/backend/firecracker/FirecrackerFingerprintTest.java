package dev.bulkhead.runtime.backend.firecracker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.backend.vm.HostCpu;
import dev.bulkhead.runtime.host.Hashes;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** A saved VM resumes only under the fingerprint that it was saved with, so a new one costs users their memory. */
class FirecrackerFingerprintTest {
    @Test
    void theFingerprintIsThatOfVmsThatAreAlreadySaved() {
        HostCpu cpu = HostCpu.parse("model name\t: Some CPU\nbogomips\t: 5192.25\nflags\t\t: fpu sse2 vmx\n");
        FirecrackerBinaries binaries = new FirecrackerBinaries(Path.of("/bin/firecracker"), Optional.empty(), "1.15.0");
        FirecrackerHardware machine = new FirecrackerHardware(binaries, cpu, 2, 512, 1024);
        String settings = machine.settings().toString();
        assertThat(Hashes.name(List.of(settings))).isEqualTo("7537cfbf876c3a1aabda3e28a779e0d0");
        assertThat(machine.fingerprint())
                .isEqualTo(Hashes.name(List.of(
                        "firecracker 1.15.0",
                        settings,
                        "Some CPU",
                        "[fpu, sse2, vmx]",
                        System.getProperty("os.version"),
                        "1024")));
    }
}
