package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the host's file server costs. */
final class SharedFiles {
    private static final int RUNS = 9;
    private static final int BYTES = 16 << 20;

    private SharedFiles() {}

    static void measure(Figures figures) throws Exception {
        try (Rig rig = new Rig();
                BareVm bare = new BareVm()) {
            Path project = Files.createDirectory(rig.home.resolve("project"));
            for (int i = 0; i < 2000; i++) {
                Files.writeString(
                        Files.createDirectories(project.resolve("d" + i / 50)).resolve("f" + i), "file " + i);
            }
            rig.flags("--mount", project + ":/src:rw").start();
            figures.add(
                    "16 MiB written by execute to /workspace",
                    "ms",
                    Samples.warm(RUNS, () -> rig.out("dd if=/dev/zero of=big bs=1M count=16 status=none")),
                    "the bare channel",
                    bare.channel(RUNS, BYTES),
                    2);

            String commit =
                    "git init -q && git add -A && git -c user.name=bench -c user.email=bench@localhost commit -qm all";
            assertThat(new ProcessBuilder("sh", "-c", commit)
                            .directory(project.toFile())
                            .inheritIO()
                            .start()
                            .waitFor())
                    .isZero();
            rig.out("cp -r /src ~/own");
            figures.add(
                    "git status on 2,000 mounted files",
                    "ms",
                    status(rig, "/src"),
                    "on the guest's own disk",
                    status(rig, "~/own"),
                    2);
        }
    }

    private static Samples status(Rig rig, String folder) throws Exception {
        return Samples.warm(
                RUNS,
                () -> assertThat(rig.out("git -C " + folder + " status --short"))
                        .isEmpty());
    }
}
