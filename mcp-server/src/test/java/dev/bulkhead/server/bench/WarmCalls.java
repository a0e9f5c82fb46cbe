package dev.bulkhead.server.bench;

import dev.bulkhead.server.support.Rig;

/** Calls to VMs that are running, one straight after the other. */
final class WarmCalls {
    static final int RUNS = 200;

    private WarmCalls() {}

    static void measure(Figures figures) throws Exception {
        String page = "x".repeat(4096);
        try (Rig rig = new Rig();
                StdioServer ours = new StdioServer(Launched.stdio(rig.state));
                StdioServer theirs = new StdioServer(References.filesystemServer(rig.home))) {
            figures.add(
                    "warm execute of /bin/true",
                    "ms",
                    Samples.warm(RUNS, () -> ours.call("execute", "code", "/bin/true")),
                    "sandbox-runtime",
                    References.sandboxRuntime("/bin/true", RUNS),
                    0.5);
            figures.add(
                    "warm Python print(1)",
                    "ms",
                    Samples.warm(RUNS, () -> ours.call("execute", "code", "print(1)", "language", "python")),
                    "sandbox-runtime, starting python3",
                    References.sandboxRuntime("/usr/bin/python3 -c 'print(1)'", RUNS),
                    0.2);
            String file = rig.home.resolve("page").toString();
            figures.add(
                    "warm write_file, 4 KiB",
                    "ms",
                    Samples.warm(RUNS, () -> ours.call("write_file", "path", "page", "content", page)),
                    "server-filesystem",
                    Samples.warm(RUNS, () -> theirs.call("write_file", "path", file, "content", page)),
                    8);
            figures.add(
                    "warm read_file, 4 KiB",
                    "ms",
                    Samples.warm(RUNS, () -> ours.call("read_file", "path", "page")),
                    "server-filesystem",
                    Samples.warm(RUNS, () -> theirs.call("read_text_file", "path", file)),
                    8);
        }
    }
}
