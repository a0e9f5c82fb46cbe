package dev.bulkhead.server.bench;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.util.ArrayList;
import java.util.List;

/** The same install in a second sandbox. A small wheel from loopback is the quickest first install, so the hardest case. */
final class InstallReuse {
    private static final int RUNS = 3;

    private InstallReuse() {}

    static void measure(Figures figures) throws Exception {
        List<Double> first = new ArrayList<>();
        List<Double> again = new ArrayList<>();
        try (PipRegistry pip = new PipRegistry();
                Rig rig = new Rig()
                        .policy("packages: {pip: {registry: '" + pip.url() + "'}}")
                        .start()) {
            for (int run = 0; run < RUNS; run++) {
                String name = "lib" + run;
                pip.add(FixturePackage.of(name, "1.0").largeFile(name + ".bin", 1 << 20));
                first.add(Figures.millis(() -> install(rig, "first", name)));
                again.add(Figures.millis(() -> install(rig, "again", name)));
                rig.deleteAll();
            }
        }
        figures.add(
                "the same install in another sandbox",
                Figures.median(again),
                "ms",
                "the first install",
                Figures.median(first),
                0.1);
    }

    private static void install(Rig rig, String sandbox, String name) {
        Answer answer = rig.finish(rig.call("install_package", "sandbox", sandbox, "packages", List.of(name)));
        if (answer.structured().path("installed").size() != 1) {
            throw new IllegalStateException(answer.text());
        }
    }
}
