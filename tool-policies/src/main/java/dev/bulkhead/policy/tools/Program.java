package dev.bulkhead.policy.tools;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.values.GuestPath;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What a custom tool or a hosted server runs.
 *
 * @param run the program and its arguments. A custom tool's may hold placeholders
 * @param packages in the order of their installs: apt, pip, npm
 * @param secretVariables for each variable, the secret whose own variable it repeats
 * @param cwd without one, the program starts in its home folder, which is the VM's own
 */
public record Program(
        List<String> run,
        Map<PackageManager, List<String>> packages,
        Map<String, String> environment,
        Map<String, String> secretVariables,
        Optional<GuestPath> cwd) {

    private static final Set<String> SEARCH_PATHS = Set.of(
            "PATH",
            "HOME",
            "PYTHONPATH",
            "PYTHONHOME",
            "NODE_PATH",
            "PERL5LIB",
            "RUBYLIB",
            "CLASSPATH",
            "LD_LIBRARY_PATH",
            "LD_PRELOAD",
            "BASH_ENV");

    /** Whether Python is given a file to run, and so looks for modules beside it and not in {@code cwd}. */
    public boolean runsPythonScript() {
        CommandLine line = CommandLine.of(run);
        return line.script().isPresent()
                && line.programs().get(line.programs().size() - 1).matches("(.*/)?(python|pypy)[0-9.]*");
    }

    /** The places that code is known to be loaded from: the program, its script, and the search paths of {@code env}. */
    public List<GuestPath> codePaths() {
        CommandLine line = CommandLine.of(run);
        List<String> paths = new ArrayList<>();
        line.programs().stream().filter(program -> program.contains("/")).forEach(paths::add);
        line.script().ifPresent(paths::add);
        if (line.loadsFromCwd()) {
            paths.add(".");
        }
        environment.forEach((name, value) -> {
            if (SEARCH_PATHS.contains(name)) {
                paths.addAll(List.of(value.split(":", -1)));
            }
        });
        return paths.stream()
                .flatMap(path ->
                        path.startsWith("/") ? Stream.of(path) : cwd.map(folder -> folder + "/" + path).stream())
                .map(GuestPath::parse)
                .toList();
    }
}
