package dev.bulkhead.server.templates;

import dev.bulkhead.runtime.fixtures.FixtureImage;
import dev.bulkhead.runtime.fixtures.ImageLayer;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Images made of this host's own programs. */
final class HostImage {
    private HostImage() {}

    /** Has /data/MARK, and a whiteout beside it. */
    static FixtureImage busybox(String mark) throws IOException, InterruptedException {
        Path busybox = Programs.require("busybox", "busybox-static");
        ImageLayer system = new ImageLayer()
                .program("bin/busybox", Files.readAllBytes(busybox))
                .file("data/removed", "");
        // Debian's installer leaves a busybox that is linked dynamically.
        for (String library : librariesOf(Set.of(busybox.toString()))) {
            system.program(library, Files.readAllBytes(Path.of(library)));
        }
        for (String applet : List.of("sh", "ls", "id", "touch")) {
            system.hardLink("bin/" + applet, "bin/busybox");
        }
        return new FixtureImage(
                "amd64",
                List.of("FROM_IMAGE=yes"),
                system,
                new ImageLayer().file("data/.wh.removed", "").file("data/" + mark, ""));
    }

    private static List<String> librariesOf(Set<String> programs) throws InterruptedException {
        List<String> ldd = new ArrayList<>(List.of("ldd"));
        ldd.addAll(programs);
        return Pattern.compile("(/\\S+) \\(")
                .matcher(Programs.run(ldd, false).text())
                .results()
                .map(needed -> needed.group(1))
                .toList();
    }

    /** bash and Python on glibc, and no other program. */
    static FixtureImage glibc() throws IOException, InterruptedException {
        ImageLayer system = new ImageLayer().folder("usr/bin").link("bin", "/usr/bin");
        Path library = Path.of("/usr/lib")
                .resolve(Path.of("/usr/bin/python3").toRealPath().getFileName());
        Set<String> programs = new TreeSet<>(List.of("/bin/bash", "/usr/bin/python3"));
        Folders.list(library.resolve("lib-dynload")).forEach(module -> programs.add(module.toString()));
        programs.addAll(librariesOf(programs));
        for (String file : programs) {
            system.program(file, Files.readAllBytes(Path.of(file)));
        }
        // Bytecode in the sources' place, since compiling under emulation would take most of the test's time.
        try (Stream<Path> files = Files.walk(library)) {
            for (Path file : files.toList()) {
                String name = file.toString().replaceFirst("/__pycache__/([^.]+)\\.cpython-\\d+\\.pyc$", "/$1.pyc");
                if (!name.equals(file.toString())) {
                    system.program(name, Files.readAllBytes(file));
                }
            }
        }
        return new FixtureImage(system);
    }
}
