package dev.bulkhead.policy.egress;

import dev.bulkhead.policy.values.HostPaths;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the host files that a secret's source depends on, so that no mount lets a guest change them. */
public final class SecretFiles {
    private static final Pattern SHELL_WORD = Pattern.compile("'([^']*)'|\"([^\"]*)\"|([^\\s;&|<>()`'\"=]+)");

    private SecretFiles() {}

    public static List<Path> of(Secret.Source source) {
        if (source instanceof Secret.FromFile file) {
            return List.of(file.file());
        }
        if (!(source instanceof Secret.FromCommand command)) {
            return List.of();
        }
        Set<String> words = new LinkedHashSet<>(command.command());
        command.command().forEach(argument -> addShellWords(argument, words));
        Set<Path> files = new LinkedHashSet<>();
        for (String word : words) {
            try {
                addFiles(word.replaceFirst("^\\$(HOME|\\{HOME})/", "~/"), command.folder(), files);
            } catch (IllegalArgumentException notAPath) {
                // Most words of a command are not files.
            }
        }
        return List.copyOf(files);
    }

    private static void addShellWords(String text, Set<String> words) {
        Matcher word = SHELL_WORD.matcher(text);
        while (word.find()) {
            String quoted = word.group(1) != null ? word.group(1) : word.group(2);
            if (words.add(quoted == null ? word.group() : quoted) && quoted != null) {
                addShellWords(quoted, words);
            }
        }
    }

    private static void addFiles(String word, Path folder, Set<Path> files) {
        Path path = HostPaths.resolve(word, folder);
        // A script that is missing now counts too: a guest could create it.
        boolean missingScript =
                word.matches("(\\.{0,2}/|~/)\\S+|[^\\s:]+\\.(sh|bash|py|js|mjs|rb|pl)") && !Files.exists(path);
        if (Files.isRegularFile(path) || missingScript) {
            files.add(path);
        }
        if (!word.contains("/")) {
            Arrays.stream(System.getenv().getOrDefault("PATH", "").split(":", -1))
                    .map(entry -> folder.resolve(entry).resolve(word).normalize())
                    .filter(program -> Files.isRegularFile(program) && Files.isExecutable(program))
                    .findFirst()
                    .ifPresent(files::add);
        }
    }
}
