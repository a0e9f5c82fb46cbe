package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.policy.mounts.Protection;
import dev.bulkhead.runtime.mounts.ProtectedPaths.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the files that a mounted project's own protected files lead to, by link or by setting. */
final class IndirectPaths {
    private static final Pattern GIT_PATH_SETTING =
            Pattern.compile("(?im)^\\s*(?:hookspath|path)\\s*=\\s*\"?([^\"\\r\\n;#]+)");
    private static final int MAX_GIT_CONFIG = 1 << 20;

    /** How many entries of each protected folder are looked at for links, the shallow ones first. */
    private static final int MAX_ENTRIES = 2000;

    private final Path project;
    private final ProtectedPaths paths;

    IndirectPaths(Path project, ProtectedPaths paths) {
        this.project = project;
        this.paths = paths;
    }

    void add(Set<Protection> lifted) throws IOException {
        if (!lifted.contains(Protection.CLIENT_SETTINGS)) {
            addClientSettings();
        }
        Path git = project.resolve(GitFolders.DOT_GIT);
        if (!lifted.contains(Protection.GIT) && Files.isDirectory(paths.reach(git))) {
            addLinksIn(git.resolve("hooks"), GitFolders.REASON, names -> true);
            addLinksIn(git.resolve("config"), GitFolders.REASON, names -> true);
            addNamedBy(git);
        }
    }

    private void addClientSettings() throws IOException {
        for (String name : ClientSettings.paths()) {
            addLinksIn(
                    project.resolve(name),
                    ClientSettings.REASON,
                    names -> ClientSettings.covers(names, 0) || ClientSettings.isHome(names, 0));
        }
    }

    /** Protects where each link at or below {@code top} leads. A link above it, in the project, counts too. */
    private void addLinksIn(Path top, String reason, Predicate<List<String>> matters) throws IOException {
        Path parent = Objects.requireNonNull(top.getParent());
        if (!parent.equals(project) && Files.isSymbolicLink(paths.reach(parent))) {
            paths.add(top, Kind.READ_ONLY, reason);
        }
        Deque<Path> pending = new ArrayDeque<>(List.of(top));
        for (int seen = 0; !pending.isEmpty() && seen < MAX_ENTRIES; seen++) {
            Path next = pending.pop();
            Path reached = paths.reach(next);
            if (!matters.test(ProtectedPaths.folded(project.relativize(next)))) {
                continue;
            }
            if (Files.isSymbolicLink(reached)) {
                paths.add(next, Kind.READ_ONLY, reason);
            }
            if (Files.isDirectory(reached) && Files.isReadable(reached)) {
                try (Stream<Path> entries = Files.list(reached)) {
                    entries.limit(Math.max(0, MAX_ENTRIES - pending.size()))
                            .forEach(entry -> pending.add(next.resolve(entry.getFileName())));
                }
            }
        }
    }

    private void addNamedBy(Path git) throws IOException {
        Path config = paths.reach(git.resolve("config"));
        if (!Files.isRegularFile(config) || Files.size(config) >= MAX_GIT_CONFIG) {
            return;
        }
        Matcher setting = GIT_PATH_SETTING.matcher(Files.readString(config, ISO_8859_1));
        while (setting.find()) {
            // core.hooksPath starts at the work tree, and include.path at the git folder.
            boolean hooks = setting.group().strip().regionMatches(true, 0, "hooks", 0, 5);
            Path named =
                    (hooks ? project : git).resolve(setting.group(1).strip().replace('\0', '?'));
            // Husky's hooks only call the scripts in the folder above them.
            Path guarded = hooks && named.endsWith(".husky/_") ? Objects.requireNonNull(named.getParent()) : named;
            if (!project.startsWith(guarded.normalize())) {
                paths.add(guarded, Kind.READ_ONLY, GitFolders.REASON);
            }
        }
    }
}
