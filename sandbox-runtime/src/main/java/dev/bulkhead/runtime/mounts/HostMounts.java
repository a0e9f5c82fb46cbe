package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.policy.Access;
import dev.bulkhead.policy.GuestPath;
import dev.bulkhead.policy.Mount;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.Protection;
import dev.bulkhead.policy.Secret;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.mounts.ProtectedPaths.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Checks a policy's mounts against the host, and turns them into shares with their guards. */
public final class HostMounts {
    private static final List<Path> KERNEL_FOLDERS =
            Stream.of("/proc", "/sys", "/dev").map(Path::of).toList();
    private static final Pattern GIT_PATH_SETTING =
            Pattern.compile("(?im)^\\s*(?:hookspath|path)\\s*=\\s*\"?([^\"\\r\\n;#]+)");
    private static final int MAX_GIT_CONFIG = 1 << 20;

    private final Policy policy;
    private final Set<Path> policyFiles = new LinkedHashSet<>();
    private final Set<Path> toolCode = new LinkedHashSet<>();
    private final Set<Path> secretFiles = new LinkedHashSet<>();
    private final Set<Path> mountedPaths = new LinkedHashSet<>();
    private final Path stateFolder;
    private final List<Path> ownFolders;

    /**
     * {@code policies} are all of the server's, since no tenant may change another's policy or read its secrets.
     * {@code ownFolders} are Bulkhead's installation and its cache.
     */
    public HostMounts(Policy policy, List<Policy> policies, Path stateFolder, List<Path> ownFolders) {
        this.policy = policy;
        for (Policy each : allMounts(policy).isEmpty() ? List.<Policy>of() : policies) {
            policyFiles.addAll(each.namedFiles());
            toolCode.addAll(each.codeOnHost());
            allMounts(each).forEach(mount -> mountedPaths.add(mount.host()));
            for (Secret secret : each.secrets()) {
                if (secret.source() instanceof Secret.FromFile source) {
                    secretFiles.add(source.file());
                }
            }
        }
        this.stateFolder = stateFolder;
        this.ownFolders = List.copyOf(ownFolders);
    }

    public boolean protectsTheSameAs(HostMounts other) {
        return policyFiles.equals(other.policyFiles)
                && toolCode.equals(other.toolCode)
                && secretFiles.equals(other.secretFiles)
                && mountedPaths.equals(other.mountedPaths);
    }

    /** Refuses mounts that are missing or too broad, and returns warnings about the others. */
    public List<String> check() throws IOException {
        List<String> warnings = new ArrayList<>();
        for (Mount mount : allMounts(policy)) {
            Path real = resolve(mount);
            if (!mount.hide().isEmpty()) {
                TrackedFiles.firstHidden(mount, real)
                        .map(file -> mount.at() + " hides " + file + ", but git tracks that file, so .git still holds"
                                + " its content. Hide .git too, or remove the file from the repository's history.")
                        .filter(warning -> !warnings.contains(warning))
                        .ifPresent(warnings::add);
            }
        }
        return warnings;
    }

    public Share share(Mount mount, ToolPolicy tool, Ledger ledger, GitFolders gitFolders) throws IOException {
        MountGuard guard = guard(mount, gitFolders);
        return new Share(
                mount.at(),
                mount.host(),
                mount.access() == Access.READ_WRITE,
                ledger,
                tool.limits(),
                Optional.of(guard));
    }

    /** Why a path that the policy alone would allow is hidden or, for {@code writing}, read-only. */
    public Optional<String> obstacle(Mount mount, GuestPath path, boolean writing) throws IOException {
        List<String> names = path.namesBelow(mount.at());
        List<FileName> route = new ArrayList<>();
        for (String name : names) {
            route.add(FileName.of(name));
        }
        try (GitFolders none = new GitFolders()) {
            MountGuard guard = guard(mount, none);
            if (guard.hides(names)) {
                return Optional.of("it is hidden, as a secret's file and Bulkhead's state always are");
            }
            return writing ? guard.whyReadOnly(route).map(reason -> "it is " + reason) : Optional.empty();
        }
    }

    private MountGuard guard(Mount mount, GitFolders gitFolders) throws IOException {
        Path real = resolve(mount);
        ProtectedPaths paths = new ProtectedPaths();
        for (Path file : policyFiles) {
            paths.add(file, Kind.READ_ONLY, "the policy or a file that it names");
        }
        for (Path code : toolCode) {
            paths.add(code, Kind.READ_ONLY, "the code of a custom tool or a hosted server");
        }
        for (Path file : secretFiles) {
            paths.add(file, Kind.HIDDEN, "a secret's file");
        }
        for (Path folder : ownFolders) {
            paths.add(folder, Kind.READ_ONLY, "Bulkhead's installation or cache");
        }
        paths.add(
                stateFolder,
                real.startsWith(realOrGiven(stateFolder)) ? Kind.READ_ONLY : Kind.HIDDEN,
                "Bulkhead's state");
        // Were one swapped for a link, the next VM would be given whatever the link points at.
        for (Path mounted : mountedPaths) {
            paths.add(mounted, Kind.PINNED, "the host path of a mount");
        }
        if (mount.access() == Access.READ_WRITE && Files.isDirectory(real)) {
            addIndirect(mount, real, paths);
        }
        return new MountGuard(mount, real, paths, gitFolders);
    }

    /** Protects the files that the project's own protected files lead to, by link or by setting. */
    private static void addIndirect(Mount mount, Path project, ProtectedPaths paths) throws IOException {
        if (!mount.unprotected().contains(Protection.CLIENT_SETTINGS)) {
            for (String name : ClientSettings.paths()) {
                if (Files.exists(project.resolve(name)) || Files.isSymbolicLink(project.resolve(name))) {
                    paths.add(project.resolve(name), Kind.READ_ONLY, ClientSettings.REASON);
                }
            }
        }
        Path git = project.resolve(GitFolders.DOT_GIT);
        if (mount.unprotected().contains(Protection.GIT) || !Files.isDirectory(git)) {
            return;
        }
        List<Path> linked = new ArrayList<>(List.of(git.resolve("hooks"), git.resolve("config")));
        linked.addAll(Folders.list(git.resolve("hooks")));
        for (Path file : linked) {
            if (Files.isSymbolicLink(file)) {
                paths.add(file, Kind.READ_ONLY, GitFolders.REASON);
            }
        }
        if (Files.isRegularFile(git.resolve("config")) && Files.size(git.resolve("config")) < MAX_GIT_CONFIG) {
            Matcher setting = GIT_PATH_SETTING.matcher(Files.readString(git.resolve("config"), ISO_8859_1));
            while (setting.find()) {
                // core.hooksPath starts at the work tree, and include.path at the git folder.
                Path base = setting.group().strip().regionMatches(true, 0, "hooks", 0, 5) ? project : git;
                Path named = base.resolve(setting.group(1).strip().replace('\0', '?'));
                if (!project.startsWith(named.normalize())) {
                    paths.add(named, Kind.READ_ONLY, GitFolders.REASON);
                }
            }
        }
    }

    private Path resolve(Mount mount) {
        Path real;
        try {
            real = mount.host().toRealPath();
        } catch (IOException e) {
            throw refusal(mount, "does not exist or cannot be reached. Create it, or correct the mount.");
        }
        if (!Files.isDirectory(real) && !Files.isRegularFile(real)) {
            throw refusal(mount, "is neither a folder nor a plain file. Sockets and devices cannot be mounted.");
        }
        if (KERNEL_FOLDERS.stream().anyMatch(real::startsWith) && !real.startsWith("/dev/shm")) {
            throw refusal(mount, "belongs to the host's kernel and cannot be mounted.");
        }
        Optional<String> breadth = breadth(real);
        if (breadth.isPresent() && !policy.unsafe().broadMounts()) {
            throw refusal(mount, breadth.get() + ". Mount a narrower folder, or set `unsafe: {broad-mounts: true}`.");
        }
        return real;
    }

    private Optional<String> breadth(Path real) {
        Path state = realOrGiven(stateFolder);
        if (real.getParent() == null) {
            return Optional.of("is the whole file system");
        }
        boolean home = Stream.of(
                        System.getProperty("user.home"),
                        System.getenv().getOrDefault("HOME", "/root"),
                        "/root",
                        "/home")
                .anyMatch(folder -> realOrGiven(Path.of(folder)).startsWith(real));
        if (home || real.getParent().equals(realOrGiven(Path.of("/home")))) {
            return Optional.of("is, or holds, a whole home folder");
        }
        return state.startsWith(real) || real.startsWith(state)
                ? Optional.of("is, holds or lies in Bulkhead's state folder")
                : Optional.empty();
    }

    private static Path realOrGiven(Path path) {
        try {
            return path.toRealPath();
        } catch (IOException e) {
            Path parent = path.toAbsolutePath().getParent();
            return parent == null
                    ? path
                    : realOrGiven(parent).resolve(path.getFileName()).normalize();
        }
    }

    private static List<Mount> allMounts(Policy policy) {
        return policy.tools().values().stream()
                .filter(ToolPolicy::enabled)
                .flatMap(tool -> tool.mounts().stream())
                .distinct()
                .toList();
    }

    private static Fault refusal(Mount mount, String problem) {
        return new Fault(
                Fault.Code.DENIED, "The mount at " + mount.at() + " cannot be used: " + mount.host() + " " + problem);
    }
}
