package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;

/** {@code isolation: process}. The loop is the same static program inside and outside. */
final class ProcessMode {
    private static final int RUNS = 15;
    private static final String LOOP = "awk 'BEGIN { for (i = 0; i < 3000000; i++) sum += i }'";

    private ProcessMode() {}

    static void measure(Figures figures) throws Exception {
        try (Rig rig = new Rig()) {
            Path busybox = Programs.require("busybox", "busybox-static");
            Path policy = Files.writeString(rig.home.resolve("process.yaml"), "defaults: {isolation: process}");
            try (StdioServer ours = new StdioServer(
                    Launched.stdio(rig.state, "--policy", policy.toString(), "--mount", busybox + ":/opt/busybox"))) {
                figures.add(
                        "process mode: warm execute of /bin/true",
                        "ms",
                        Samples.warm(WarmCalls.RUNS, () -> ours.call("execute", "code", "/bin/true")),
                        "sandbox-runtime",
                        References.sandboxRuntime("/bin/true", WarmCalls.RUNS),
                        0.25);
                Samples inside = new Samples(new ArrayList<>());
                Samples outside = new Samples(new ArrayList<>());
                for (int run = 0; run < RUNS; run++) {
                    inside.values().add(Samples.millis(() -> ours.call("execute", "code", "/opt/busybox " + LOOP)));
                    outside.values()
                            .add(Samples.millis(() -> assertThat(new ProcessBuilder("sh", "-c", busybox + " " + LOOP)
                                            .start()
                                            .waitFor())
                                    .isZero()));
                }
                figures.add("process mode: a CPU loop", "ms", inside, "native", outside, 1.1);
            }
        }
    }
}
