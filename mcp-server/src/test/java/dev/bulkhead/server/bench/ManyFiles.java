package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What 50,000 files cost a call that has nothing to do with them, a copy, and the start of a review. */
final class ManyFiles {
    private static final int FILES = 50_000;
    private static final int RUNS = 5;

    private ManyFiles() {}

    static void measure(Figures figures) throws Exception {
        try (Rig rig = new Rig().start()) {
            rig.out("true", "sandbox", "none");
            rig.out("true", "sandbox", "many");
            rig.ok("sandbox", "action", "pause", "sandbox", "many");
            fill(rig.folder("many").resolve("workspace"), FILES);
            copies(figures, rig, "snapshot", "snapshot", "with 50,000 files");
            copies(figures, rig, "fork", "to", "with 50,000 files");

            Samples.inTurns(
                    WarmCalls.RUNS,
                    0,
                    () -> rig.out("/bin/true", "sandbox", "none"),
                    () -> rig.out("/bin/true", "sandbox", "many"));
            // This makes the guest learn of every file, as a search of their content would, in a tenth of the time.
            assertThat(rig.out("find . -type f -size -2 | wc -l", "sandbox", "many"))
                    .isEqualTo("" + FILES);
            List<Samples> calls = Samples.inTurns(
                    0,
                    30,
                    () -> rig.out("/bin/true", "sandbox", "none"),
                    () -> rig.out("/bin/true", "sandbox", "many"));
            figures.add(
                    "a warm call after a search of 50,000 files", "ms", calls.get(1), "with none", calls.get(0), 1.3);
            copies(figures, rig, "snapshot", "snapshot", "after that search");
        }
        try (Rig large = new Rig();
                Rig small = new Rig()) {
            List<Samples.Action> starts = new ArrayList<>();
            for (Rig rig : List.of(small, large)) {
                Path project = Files.createDirectory(rig.home.resolve("project"));
                fill(project, rig.equals(large) ? 2 * FILES : 10);
                rig.flags("--mount", project + ":/src:review").start();
                starts.add(() -> rig.out("echo changed >>/src/d0/f0", "sandbox", "s" + System.nanoTime()));
            }
            List<Samples> times = Samples.inTurns(1, RUNS, starts.toArray(Samples.Action[]::new));
            figures.add(
                    "a first change to 100,000 files under review",
                    "ms",
                    times.get(1),
                    "to 10 files",
                    times.get(0),
                    Figures.NO_TARGET);
        }
    }

    /** The very first copy is counted too, and is the slowest. */
    private static void copies(Figures figures, Rig rig, String action, String argument, String when) throws Exception {
        rig.out("true", "sandbox", "many");
        List<Samples> times = Samples.inTurns(
                0,
                RUNS,
                () -> rig.ok("sandbox", "action", action, "sandbox", "none", argument, "c" + System.nanoTime()),
                () -> rig.ok("sandbox", "action", action, "sandbox", "many", argument, "c" + System.nanoTime()));
        figures.add("a " + action + " " + when, "ms", times.get(1), "with none", times.get(0), 2);
    }

    private static void fill(Path folder, int files) throws IOException {
        for (int i = 0; i < files; i++) {
            Files.writeString(
                    Files.createDirectories(folder.resolve("d" + i / 50)).resolve("f" + i), "file " + i);
        }
    }
}
