package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What an agent does all day, on today's server and on the first release, each with its own template. */
final class RealWork {
    private static final double TARGET = 0.5;
    private static final int START_UP_RUNS = 3;
    private static final String START_UP = "node -e 1 && npm --version && pip --version";
    private static final String PANDAS = "pandas";

    /** Work on a new sandbox of one server. */
    private interface Work {
        Samples measure(Rig rig) throws Exception;
    }

    private final Figures figures;
    private final Rig today;
    private final Rig release;

    private RealWork(Figures figures, Rig today, Rig release) {
        this.figures = figures;
        this.today = today;
        this.release = release;
    }

    static void measure(Figures figures) throws Exception {
        String jar = System.getProperty("bulkhead.released-jar", "");
        if (jar.isEmpty()) {
            figures.addUnmeasured("real work", "its reference is the first release, whose commit this checkout lacks");
            return;
        }
        try (Rig today = new Rig();
                Rig release = new Rig().jar(Path.of(jar))) {
            ServerProcess setup = release.builder().command("setup");
            assertThat(setup.process().waitFor()).as(setup.stderr().text()).isZero();
            Path projects = Files.createDirectory(today.home.resolve("projects"));
            for (Rig rig : List.of(today, release)) {
                rig.policy("tools: {execute: {packages: cache}}")
                        .flags("--mount", projects + ":" + SampleProjects.MOUNT + ":rw")
                        .start();
            }
            SampleProjects.write(projects, today);
            for (Rig rig : List.of(today, release)) {
                SampleProjects.download(rig, PANDAS);
                rig.deleteAll();
            }
            new RealWork(figures, today, release).compareAll();
        }
    }

    private void compareAll() throws Exception {
        compare("node, npm and pip start", rig -> {
            rig.out("true");
            return Samples.take(START_UP_RUNS, () -> Samples.millis(() -> rig.out(START_UP)));
        });
        Gvisor.addColumn(figures, "", START_UP, START_UP_RUNS);
        compare(
                "install pandas and import it",
                rig -> Samples.of(Samples.millis(() -> {
                    Installs.install(rig, "default", PANDAS);
                    rig.out("python3 -c 'import pandas'");
                })));
        compare("npm ci and a project's tests", rig -> test(rig, SampleProjects.NODE));
        compare("a venv, pip install and a project's tests", rig -> test(rig, SampleProjects.PYTHON));
    }

    private static Samples test(Rig rig, SampleProjects.Project project) throws Exception {
        rig.out("cp -r " + SampleProjects.MOUNT + "/" + project.folder() + "/. /workspace");
        return Samples.of(
                Samples.millis(() -> assertThat(rig.out(project.commands())).contains(project.success())));
    }

    private void compare(String what, Work work) throws Exception {
        Samples ours = work.measure(today);
        today.deleteAll();
        Samples theirs = work.measure(release);
        release.deleteAll();
        figures.add(what, "ms", ours, "the first release", theirs, TARGET);
    }
}
