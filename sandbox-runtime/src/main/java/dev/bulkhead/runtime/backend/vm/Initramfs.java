package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.guest.AgentProgram;
import dev.bulkhead.runtime.templates.Template;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.compress.archivers.cpio.CpioArchiveEntry;
import org.apache.commons.compress.archivers.cpio.CpioArchiveOutputStream;
import org.apache.commons.compress.archivers.cpio.CpioConstants;

/** The agent, the modules and the layers' layout. The agent is no part of a template, so a new one costs only a boot. */
final class Initramfs {
    /**
     * QEMU loads the archive as high in memory as a page boundary allows, and the firmware keeps its ACPI tables
     * at the very top. Only an archive of whole pages leaves the last page free. Any other may overwrite the
     * tables, and the guest then hangs or finds no devices.
     */
    private static final int PAGE = 4096;

    private Initramfs() {}

    static void write(Template template, List<String> modules, Path file) throws IOException {
        try (CpioArchiveOutputStream archive = new CpioArchiveOutputStream(
                new BufferedOutputStream(Files.newOutputStream(file)), CpioConstants.FORMAT_NEW, PAGE)) {
            add(archive, "init", CpioConstants.C_ISREG, AgentProgram.bytes());
            add(archive, "modules", CpioConstants.C_ISDIR, new byte[0]);
            if (template.layout().isPresent()) {
                add(
                        archive,
                        "layout.json",
                        CpioConstants.C_ISREG,
                        Files.readAllBytes(template.layout().get()));
            }
            int order = 10;
            for (String module : modules) {
                if (Files.exists(template.module(module))) {
                    add(
                            archive,
                            "modules/" + order++ + "-" + module,
                            CpioConstants.C_ISREG,
                            Files.readAllBytes(template.module(module)));
                }
            }
        }
    }

    private static void add(CpioArchiveOutputStream archive, String name, int type, byte[] content) throws IOException {
        CpioArchiveEntry entry = new CpioArchiveEntry(CpioConstants.FORMAT_NEW, name, content.length);
        entry.setMode(type | 0755);
        archive.putArchiveEntry(entry);
        archive.write(content);
        archive.closeArchiveEntry();
    }
}
