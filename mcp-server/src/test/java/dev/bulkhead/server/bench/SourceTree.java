package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Unpacking, committing, searching and removing 500 source files of a few KiB. */
final class SourceTree {
    private static final int RUNS = 7;

    /** Makes the archive in the home folder, which is the guest's own disk. */
    private static final String SET_UP = """
            mkdir -p ~/made; cd ~/made; python3 -c "
            import os, random
            random.seed(1); words = ['%x' % random.getrandbits(24) for _ in range(400)]
            for i in range(500):
                os.makedirs(f'src/part{i // 20}', exist_ok=True)
                with open(f'src/part{i // 20}/file{i}.py', 'w') as file:
                    file.writelines(' '.join(random.choices(words, k=8)) + chr(10) for _ in range(random.randrange(30, 100)))
            "; tar cf ~/src.tar src; cd; rm -r made
            """;

    private static final String WORK = "(set -e; mkdir tree; cd tree; tar xf ~/src.tar; git init -q; git add -A;"
            + " git -c user.name=bench -c user.email=bench@localhost commit -qm all;"
            + " grep -rc ab src >/dev/null; cd ..; rm -rf tree)";

    private SourceTree() {}

    static void measure(Figures figures) throws Exception {
        try (Rig rig = new Rig()) {
            rig.flags("--mount", Files.createDirectory(rig.home.resolve("project")) + ":/src:rw")
                    .start();
            rig.out(SET_UP);
            List<Samples> times = Samples.inTurns(
                    1,
                    RUNS,
                    () -> rig.out("cd; " + WORK),
                    () -> rig.out("cd /workspace; " + WORK),
                    () -> rig.out("cd /src; " + WORK));
            figures.add(
                    "500 files through tar, git and grep, /workspace",
                    "ms",
                    times.get(1),
                    "on the guest's own disk",
                    times.get(0),
                    1.5);
            figures.add("the same in a mounted folder", "ms", times.get(2), "on the guest's own disk", times.get(0), 2);
        }
        try (Rig rig = new Rig().policy("defaults: {isolation: process}").start()) {
            rig.out(SET_UP);
            onTheHost(rig.home, SET_UP);
            List<Samples> times = Samples.inTurns(
                    RUNS, RUNS, () -> onTheHost(rig.home, WORK), () -> rig.out("cd /workspace; " + WORK));
            figures.add("the same in /workspace, in process mode", "ms", times.get(1), "native", times.get(0), 3);
            Gvisor.addColumn(figures, SET_UP, WORK, RUNS);
        }
    }

    private static void onTheHost(Path home, String script) throws Exception {
        ProcessBuilder shell = new ProcessBuilder("bash", "-ec", script)
                .directory(home.toFile())
                .inheritIO();
        shell.environment().put("HOME", home.toString());
        assertThat(shell.start().waitFor()).isZero();
    }
}
