package dev.bulkhead.server.bench;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** gVisor as a further reference, if the host has {@code runsc}. It runs the programs of `base`, on the host's disk. */
final class Gvisor {
    /** Its arguments are the set-up, the work and the number of runs. It prints each run's microseconds. */
    private static final String TIMER = """
            export PATH=/usr/local/bin:/usr/bin HOME=/root LANG=C.UTF-8
            cd /workspace
            bash -ec "$1" >/dev/null
            for ((run = 0; run < $3; run++)); do
              start=${EPOCHREALTIME/./}
              bash -ec "$2" >/dev/null
              echo "took $((${EPOCHREALTIME/./} - start))"
            done
            """;

    private Gvisor() {}

    /** Adds to the last row the time of the same {@code work}, which runs in /workspace after the {@code setUp}. */
    static void addColumn(Figures figures, String setUp, String work, int runs) throws Exception {
        Optional<Path> runsc = Programs.find("runsc");
        if (runsc.isEmpty()) {
            return;
        }
        Path folder = Files.createTempDirectory("bulkhead-bench-");
        try (BareVm bare = new BareVm()) {
            Path root = folder.resolve("root");
            BenchHost.runToSuccess(
                    folder, "fsck.erofs", "--extract=" + root, bare.rootImage().toString());
            List<String> command = new ArrayList<>(List.of(
                    runsc.get().toString(),
                    "--root=" + folder.resolve("state"),
                    "--rootless=" + !Programs.runningAsRoot(),
                    "--network=none",
                    "--ignore-cgroups"));
            // Without the overlay, which is in memory, writes reach the host as they do from /workspace.
            command.addAll(List.of("do", "--force-overlay=false", "--root=" + root, "--cwd=/"));
            command.addAll(List.of("/usr/bin/env", "-i", "/bin/bash", "-ec", TIMER, "timer", setUp, work, "" + runs));
            BenchHost.Outcome outcome = BenchHost.run(folder, command);
            if (outcome.exitCode() != 0) {
                System.err.println("gVisor is left out, since runsc failed: " + outcome.output());
                return;
            }
            figures.addGvisor(new Samples(outcome.output()
                    .lines()
                    .filter(line -> line.startsWith("took "))
                    .map(line -> Long.parseLong(line.substring("took ".length())) / 1e3)
                    .toList()));
        } finally {
            Folders.delete(folder);
        }
    }
}
