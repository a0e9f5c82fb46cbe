package dev.bulkhead.runtime.audit.export;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The Bulkhead that an export comes from. */
public record ExportSource(String version, String host) {
    /** Asks the kernel for the host's name, since the JDK's way waits for a resolver. */
    public static ExportSource here(String version) throws IOException {
        return new ExportSource(
                version,
                Files.readAllLines(Path.of("/proc/sys/kernel/hostname")).get(0));
    }
}
