package dev.bulkhead.server.bench;

import dev.bulkhead.server.support.Rig;
import java.util.ArrayList;

/** A lightly used sandbox has run bash and Python, and has written a file. */
final class Pauses {
    private static final int RUNS = 7;

    private Pauses() {}

    static void measure(Figures figures) throws Exception {
        Samples pauses = new Samples(new ArrayList<>());
        Samples resumes = new Samples(new ArrayList<>());
        Samples before = new Samples(new ArrayList<>());
        Samples after = new Samples(new ArrayList<>());
        try (Rig rig = new Rig().start();
                BareVm bare = new BareVm()) {
            for (int run = 0; run < RUNS; run++) {
                rig.out("echo used >file");
                rig.out("x = list(range(10000))", "language", "python");
                before.values()
                        .add(BenchHost.mebibytes(rig.vm("default", "execute").pid()));
                pauses.values().add(Samples.millis(() -> rig.ok("sandbox", "action", "pause")));
                resumes.values().add(Samples.millis(() -> rig.ok("sandbox", "action", "resume")));
                rig.out("cat file");
                rig.out("len(x)", "language", "python");
                after.values()
                        .add(BenchHost.mebibytes(rig.vm("default", "execute").pid()));
                rig.deleteAll();
            }
            Samples coldBoot = bare.coldBoot();
            figures.add("pause", "ms", pauses, "a cold boot", coldBoot, 0.3);
            figures.add("resume", "ms", resumes, "a cold boot", coldBoot, 0.15);
            figures.add("a resumed VM's memory (PSS)", "MiB", after, "before the pause", before, 1.5);
        }
    }
}
