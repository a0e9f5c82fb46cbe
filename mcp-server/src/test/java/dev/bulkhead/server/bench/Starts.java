package dev.bulkhead.server.bench;

import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The first answers of a new server and of a new sandbox. */
final class Starts {
    private static final int RUNS = 11;

    /** Long enough for a pool to refill, and for a VM that has just ended to stop costing anything. */
    private static final Duration QUIET = Duration.ofSeconds(2);

    private Starts() {}

    static void measure(Figures figures) throws Exception {
        try (Rig rig = new Rig();
                BareVm bare = new BareVm()) {
            new StdioServer(Launched.stdio(rig.state)).close();
            figures.add(
                    "stdio start to tool list",
                    "ms",
                    untilListed(Launched.stdio(rig.state)),
                    "server-filesystem",
                    untilListed(References.filesystemServer(rig.home)),
                    Runtime.version().feature() >= 25 ? 2 : 4);

            Samples coldBoot = bare.coldBoot();
            figures.add(
                    "a new server's first execute",
                    "ms",
                    Samples.take(5, () -> {
                        try (StdioServer server = new StdioServer(Launched.stdio(rig.state))) {
                            Thread.sleep(QUIET.toMillis());
                            return Samples.millis(() -> server.call("execute", "code", "/bin/true"));
                        }
                    }),
                    "a cold boot",
                    coldBoot,
                    0.25);
            try (StdioServer server = new StdioServer(Launched.stdio(rig.state))) {
                Samples first = firstResults(server, Duration.ZERO);
                bare.restoreAndRun();
                figures.add("a new sandbox's first result", "ms", first, "a cold boot", coldBoot, 0.25);
                figures.add(
                        "the same, with no warm pool",
                        "ms",
                        first,
                        "a bare restore and its command",
                        Samples.take(RUNS, bare::restoreAndRun),
                        1.3);
            }
            Path policy = Files.writeString(rig.home.resolve("pool.yaml"), "lifecycle: {warm-pool: 1}");
            try (StdioServer server = new StdioServer(Launched.stdio(rig.state, "--policy", policy.toString()))) {
                Samples warm = Samples.warm(50, () -> server.call("execute", "code", "/bin/true"));
                figures.add("the same, from a warm pool", "ms", firstResults(server, QUIET), "a warm call", warm, 3);
            }
        }
    }

    private static Samples untilListed(ProcessBuilder command) throws Exception {
        return Samples.take(RUNS, () -> {
            long start = System.nanoTime();
            try (StdioServer unused = new StdioServer(command)) {
                return (System.nanoTime() - start) / 1e6;
            }
        });
    }

    private static Samples firstResults(StdioServer server, Duration between) throws Exception {
        Samples.Measurement once = () -> {
            Thread.sleep(between.toMillis());
            double millis = Samples.millis(() -> server.call("execute", "code", "/bin/true", "sandbox", "new"));
            server.call("sandbox", "action", "delete", "sandbox", "new");
            return millis;
        };
        Samples.take(3, once);
        return Samples.take(RUNS, once);
    }
}
