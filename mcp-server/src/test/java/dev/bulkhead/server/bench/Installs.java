package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient;
import java.util.ArrayList;
import java.util.List;

/** What an installed layer saves, and what it costs. */
final class Installs {
    private static final int RUNS = 3;

    private Installs() {}

    static void measure(Figures figures) throws Exception {
        reuse(figures);
        importPandas(figures);
    }

    /** A small wheel from loopback is the quickest first install, so the hardest case. */
    private static void reuse(Figures figures) throws Exception {
        Samples first = new Samples(new ArrayList<>());
        Samples again = new Samples(new ArrayList<>());
        try (PipRegistry pip = new PipRegistry();
                Rig rig = new Rig()
                        .policy("packages: {pip: {registry: '" + pip.url() + "'}}")
                        .start()) {
            for (int run = 0; run < RUNS; run++) {
                String name = "lib" + run;
                pip.add(FixturePackage.of(name, "1.0").largeFile(name + ".bin", 1 << 20));
                first.values().add(Samples.millis(() -> install(rig, "first", name)));
                again.values().add(Samples.millis(() -> install(rig, "again", name)));
                rig.deleteAll();
            }
        }
        figures.add("the same install in another sandbox", "ms", again, "the first install", first, 0.1);
    }

    private static void importPandas(Figures figures) throws Exception {
        try (Rig rig = new Rig().start()) {
            double first = Samples.millis(() -> install(rig, "default", "pandas"));
            figures.add(
                    "pandas, from the real registry, reused",
                    "ms",
                    Samples.of(Samples.millis(() -> install(rig, "again", "pandas"))),
                    "the first install",
                    Samples.of(first),
                    0.1);
            rig.out("cp -a /usr/local/lib/python3*/dist-packages ~/own");
            figures.add(
                    "import pandas once installed",
                    "ms",
                    importFrom(rig, "", "/usr/local/"),
                    "on the guest's own disk",
                    importFrom(rig, "PYTHONPATH=~/own ", "/home/"),
                    1.3);
        }
    }

    private static Samples importFrom(Rig rig, String setting, String place) throws Exception {
        return Samples.warm(
                RUNS,
                () -> assertThat(rig.out(setting + "python3 -c 'import pandas; print(pandas.__file__)'"))
                        .startsWith(place));
    }

    static void install(Rig rig, String sandbox, String name) {
        TestClient.Answer answer =
                rig.finish(rig.call("install_package", "sandbox", sandbox, "packages", List.of(name)));
        assertThat(answer.structured().path("installed")).as(answer.text()).isNotEmpty();
    }
}
