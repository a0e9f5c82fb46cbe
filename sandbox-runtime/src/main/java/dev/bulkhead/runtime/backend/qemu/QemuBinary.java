package dev.bulkhead.runtime.backend.qemu;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Architecture;
import dev.bulkhead.runtime.host.Programs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The host's QEMU. {@code version} is the whole of its own description, the packager's revision included. */
record QemuBinary(Path program, String version, int major, int minor) {
    static QemuBinary find() throws IOException, InterruptedException {
        Architecture.QemuSystem system = Architecture.host().qemu;
        Path program =
                Programs.require(system.program(), system.debianPackage()).toRealPath();
        String description =
                Programs.run(List.of(program.toString(), "--version"), true).text();
        Matcher version = Pattern.compile("version ((\\d+)\\.(\\d+).*)").matcher(description);
        if (!version.find()) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY, program + " does not run. Install it again. It said: " + description);
        }
        QemuBinary qemu = new QemuBinary(
                program, version.group(1), Integer.parseInt(version.group(2)), Integer.parseInt(version.group(3)));
        if (!qemu.isAtLeast(6, 2)) {
            throw new Fault(Fault.Code.HOST_NOT_READY, "QEMU " + qemu.version() + " is too old. Install 6.2 or later.");
        }
        return qemu;
    }

    /** Older ones open a memory file for writing even when they map it privately. */
    boolean mapsReadOnlyMemory() {
        return isAtLeast(8, 2);
    }

    /**
     * Older ones can leave an address in the flags after cmpxchg16b, and an interrupt just then is a double fault. The
     * kernel's allocator uses it all the time. Programs must still be offered it, since x86-64-v2 includes it.
     */
    boolean emulatesWideExchange() {
        return isAtLeast(8, 0);
    }

    private boolean isAtLeast(int wantedMajor, int wantedMinor) {
        return major > wantedMajor || (major == wantedMajor && minor >= wantedMinor);
    }
}
