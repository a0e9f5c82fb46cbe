package dev.bulkhead.runtime.backend.firecracker;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Programs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The operator's Firecracker, and its jailer if that is needed. */
record FirecrackerBinaries(Path firecracker, Optional<Path> jailer, String version) {
    private static final String MEND = "Take release 1.15, or 1.16.1 or later, from the firecracker-microvm/firecracker"
            + " project on GitHub, and put its two programs on the server's PATH as `firecracker` and `jailer`.";
    private static final Pattern VERSION = Pattern.compile("(?:Firecracker|Jailer) v((\\d{1,4})\\.(\\d{1,4})\\S*)");

    /** {@code path} finds a program by its name. */
    static FirecrackerBinaries find(Function<String, Optional<Path>> path, boolean withJailer)
            throws IOException, InterruptedException {
        Path firecracker = require(path, "firecracker");
        String version = versionOf(firecracker);
        if (!withJailer) {
            return new FirecrackerBinaries(firecracker, Optional.empty(), version);
        }
        Path jailer = require(path, "jailer");
        String jailerVersion = versionOf(jailer);
        if (!jailerVersion.equals(version)) {
            throw notReady("Firecracker is version " + version + ", but its jailer is " + jailerVersion + ".");
        }
        return new FirecrackerBinaries(firecracker, Optional.of(jailer), version);
    }

    private static Path require(Function<String, Optional<Path>> path, String name) throws IOException {
        return path.apply(name)
                .orElseThrow(() -> notReady("The policy says `vmm: firecracker`, but " + name + " is not installed."))
                .toRealPath();
    }

    private static String versionOf(Path program) throws InterruptedException {
        String said =
                Programs.run(List.of(program.toString(), "--version"), true).text();
        Matcher version = VERSION.matcher(said);
        if (!version.find()) {
            throw notReady(program + " does not give its version. It said: " + said + ".");
        }
        // Earlier ones can corrupt the saved memory of a VM that has more than 3 GiB.
        if (Integer.parseInt(version.group(2)) * 10_000 + Integer.parseInt(version.group(3)) < 10_015) {
            throw notReady(program + " is version " + version.group(1) + ", which is too old.");
        }
        // Fixed in 1.16.1. The agent has to dial the host after every restore.
        if (version.group(1).matches("1\\.16\\.0(\\D.*)?")) {
            throw notReady(program + " is version " + version.group(1)
                    + ", in which a guest's vsock connections can time out after a restore.");
        }
        return version.group(1);
    }

    private static Fault notReady(String cause) {
        return new Fault(Fault.Code.HOST_NOT_READY, cause + " " + MEND);
    }
}
