package dev.bulkhead.server.cli.serve;

import dev.bulkhead.policy.packages.Toolchain;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Tells a project's toolchains from the names of the files at its top. */
final class ProjectToolchains {
    /** C comes last, since the templates of Go and Rust have its compiler too. */
    private static final List<Map.Entry<Toolchain, Pattern>> SIGNS = List.of(
            Map.entry(Toolchain.RUST, Pattern.compile("Cargo\\.toml")),
            Map.entry(Toolchain.GO, Pattern.compile("go\\.(mod|work)")),
            Map.entry(Toolchain.JAVA, Pattern.compile("pom\\.xml|(build|settings)\\.gradle(\\.kts)?")),
            Map.entry(
                    Toolchain.C,
                    Pattern.compile("CMakeLists\\.txt|configure(\\.ac)?|meson\\.build|binding\\.gyp|(GNUm|[Mm])akefile"
                            + "|.+\\.(c|cc|cpp|h|hpp)")));

    /** A toolchain, and the file that speaks for it. */
    record Found(Toolchain toolchain, String file) {}

    private ProjectToolchains() {}

    /** The likeliest first. */
    static List<Found> in(Path project) {
        List<String> names;
        try (Stream<Path> entries = Files.list(project)) {
            names = entries.map(entry -> entry.getFileName().toString())
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "--project: " + project + " is not a folder that can be read. Give the project's top folder.",
                    e);
        }
        return SIGNS.stream()
                .flatMap(sign -> names.stream()
                        .filter(sign.getValue().asMatchPredicate())
                        .limit(1)
                        .map(name -> new Found(sign.getKey(), name)))
                .toList();
    }
}
