package dev.bulkhead.runtime.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostArchitectureTest {
    @Test
    void anUnknownArchitectureIsRefusedByName() {
        assertThat(Architecture.ofJava("amd64")).isEqualTo(Architecture.X86_64);
        assertThatThrownBy(() -> Architecture.ofJava("riscv64"))
                .isInstanceOf(Fault.class)
                .hasMessageContainingAll("x86-64 hosts only", "riscv64");
    }

    @Test
    void theHostsOpenFlagsFollowNoLinkAndTakeNoFileForAFolder(@TempDir Path home) throws IOException {
        Files.createSymbolicLink(home.resolve("link"), Files.createDirectory(home.resolve("folder")));
        Files.createFile(home.resolve("file"));
        try (Descriptor top = Descriptor.of(home);
                Descriptor link = top.child(FileName.of("link"));
                Descriptor folder = top.folder(FileName.of("folder"))) {
            assertThat(link.stat().type()).isEqualTo(Stat.LINK);
            assertThat(folder.stat().isFolder()).isTrue();
            for (String name : new String[] {"link", "file"}) {
                assertThatThrownBy(() -> top.folder(FileName.of(name)))
                        .isInstanceOfSatisfying(
                                Errno.class, e -> assertThat(e.number()).isEqualTo(Errno.ENOTDIR));
            }
        }
    }
}
