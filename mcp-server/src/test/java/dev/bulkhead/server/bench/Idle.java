package dev.bulkhead.server.bench;

import dev.bulkhead.server.support.Rig;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;

/** Sandboxes that have each run one command and have not been paused. */
final class Idle {
    private static final int SANDBOXES = 100;

    /** The server halts the processors of an idle VM within this time. */
    private static final Duration SETTLING = Duration.ofSeconds(25);

    private static final Duration WATCHED = Duration.ofSeconds(30);

    private Idle() {}

    static void measure(Figures figures) throws Exception {
        try (Rig rig = new Rig()
                .policy("defaults: {limits: {memory: 512MiB}}\nlifecycle: {pause-after: 1h}")
                .start()) {
            rig.out("/bin/true", "sandbox", "first");
            ProcessHandle server = rig.server().process().toHandle();
            double tenMillis = Samples.millis(() -> start(rig, 0, SANDBOXES / 10));
            double tenMebibytes = total(server);
            double allMillis = tenMillis + Samples.millis(() -> start(rig, SANDBOXES / 10, SANDBOXES));
            figures.add(
                    "starting 100 sandboxes", "ms", Samples.of(allMillis), "starting 10", Samples.of(tenMillis), 10);
            figures.add(
                    "the server with 100 sandboxes (PSS)",
                    "MiB",
                    Samples.of(total(server)),
                    "with 10",
                    Samples.of(tenMebibytes),
                    10);

            Thread.sleep(SETTLING.toMillis());
            Duration before = BenchHost.processorTime(server);
            Thread.sleep(WATCHED.toMillis());
            double percent =
                    100.0 * BenchHost.processorTime(server).minus(before).toMillis() / WATCHED.toMillis();
            figures.addBounded("100 idle sandboxes, of one core", "%", Samples.of(percent), 2);
            Samples each = new Samples(new ArrayList<>());
            for (int i = 0; i < SANDBOXES; i++) {
                each.values().add(BenchHost.mebibytes(rig.vm("s" + i, "execute").pid()));
            }
            figures.addBounded("an idle 512 MiB VM (PSS)", "MiB", each, 48);
            rig.deleteAll();
        }
    }

    private static void start(Rig rig, int from, int to) {
        for (int i = from; i < to; i++) {
            rig.out("/bin/true", "sandbox", "s" + i);
        }
    }

    private static double total(ProcessHandle server) throws IOException {
        double sum = BenchHost.mebibytes(server.pid());
        for (ProcessHandle process : server.descendants().toList()) {
            sum += BenchHost.mebibytes(process.pid());
        }
        return sum;
    }
}
