package dev.bulkhead.runtime.mounts;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.mounts.Access;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.mounts.ProtectedPaths.Kind;
import dev.bulkhead.runtime.tree.FileTree;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Checks a policy's mounts against the host, and turns them into shares with their guards. */
public final class HostMounts {
    private static final List<Path> KERNEL_FOLDERS =
            Stream.of("/proc", "/sys", "/dev").map(Path::of).toList();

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
            try (HostRoot root = open(mount, new MountHistory(stateFolder));
                    Descriptor project = root.descriptor()) {
                requireUsable(mount, root);
                firstTrackedAndHidden(mount, project)
                        .map(file -> mount.at() + " hides " + file + ", but git tracks that file, so .git still holds"
                                + " its content. Hide .git too, or remove the file from the repository's history.")
                        .filter(warning -> !warnings.contains(warning))
                        .ifPresent(warnings::add);
            }
        }
        return warnings;
    }

    private static Optional<String> firstTrackedAndHidden(Mount mount, Descriptor project) {
        if (mount.hide().isEmpty()
                || mount.hiddenBy(List.of(GitFolders.DOT_GIT)).isPresent()) {
            return Optional.empty();
        }
        return GitIndex.entriesIn(project).stream()
                .filter(entry -> mount.hiddenBy(entry.names()).isPresent())
                .map(entry -> String.join("/", entry.names()))
                .findFirst();
    }

    /** That of a reviewed mount is read-only until it is {@linkplain Share#layered layered}. */
    public Share share(Mount mount, ToolPolicy tool, DiskUsage diskUsage, ServerMounts.ForTenant tenant)
            throws IOException {
        HostRoot root = tenant.root(mount);
        requireUsable(mount, root);
        Optional<String> problem = root.renew();
        try (Descriptor held = root.descriptor()) {
            if (problem.isPresent() && held.stat().links() == 0) {
                throw refusal(mount, problem.get());
            }
        }
        MountGuard guard = guard(mount, root, tenant.gitFolders());
        return new Share(
                mount.at(),
                mount.host(),
                mount.access() == Access.READ_WRITE && !mount.reviewed(),
                diskUsage,
                tool.limits(),
                Optional.of(guard),
                Optional.empty());
    }

    /** The folder of a reviewed mount, with the rules that a writable one would have. */
    public ReviewedProject project(Mount mount, ServerMounts.ForTenant tenant) throws IOException {
        HostRoot root = tenant.root(mount);
        requireUsable(mount, root);
        Optional<String> problem = root.renew();
        if (problem.isPresent()) {
            throw refusal(mount, problem.get());
        }
        Mount writable =
                new Mount(mount.host(), mount.at(), Access.READ_WRITE, true, mount.hide(), mount.unprotected());
        MountGuard guard = guard(writable, root, new GitFolders(VmLimitShare.unlimited()));
        FileTree tree = FileTree.plain(root.descriptor());
        try {
            guard.attach(tree);
            return new ReviewedProject(root.real(), tree.bottom(), Optional.of(guard));
        } catch (IOException | RuntimeException e) {
            tree.close();
            throw e;
        }
    }

    /** Why a path that the policy alone would allow is hidden or, for {@code writing}, read-only. */
    public Optional<String> obstacle(Mount mount, GuestPath path, boolean writing) throws IOException {
        List<String> names = path.namesBelow(mount.at());
        List<FileName> route = new ArrayList<>();
        for (String name : names) {
            route.add(FileName.of(name));
        }
        try (GitFolders none = new GitFolders(VmLimitShare.unlimited());
                HostRoot root = open(mount, new MountHistory(stateFolder));
                Descriptor top = root.descriptor()) {
            requireUsable(mount, root);
            MountGuard guard = guard(mount, root, none);
            guard.attach(FileTree.plain(top));
            if (guard.hides(names)) {
                return Optional.of("it is hidden, as a secret's file and Bulkhead's state always are");
            }
            return writing ? guard.whyReadOnly(route).map(reason -> "it is " + reason) : Optional.empty();
        }
    }

    private MountGuard guard(Mount mount, HostRoot root, GitFolders gitFolders) {
        return new MountGuard(mount, root, top -> protectedPaths(mount, root, top), gitFolders);
    }

    private ProtectedPaths protectedPaths(Mount mount, HostRoot root, Descriptor top) throws IOException {
        Path real = root.real();
        ProtectedPaths paths = new ProtectedPaths(root, top);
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
        // Were one swapped for a link, the mount would stop working.
        for (Path mounted : mountedPaths) {
            paths.add(mounted, Kind.PINNED, "the host path of a mount");
        }
        if (mount.access() == Access.READ_WRITE && root.type() == Stat.FOLDER) {
            new IndirectPaths(real, paths).add(mount.unprotected());
        }
        return paths;
    }

    static HostRoot open(Mount mount, MountHistory history) {
        HostRoot root;
        try {
            root = HostRoot.open(mount.host());
        } catch (IOException e) {
            throw refusal(mount, "does not exist or cannot be reached. Create it, or correct the mount.");
        }
        Optional<String> obstacle = history.obstacle(root);
        if (obstacle.isPresent()) {
            root.close();
            throw refusal(mount, obstacle.get());
        }
        return root;
    }

    private void requireUsable(Mount mount, HostRoot root) {
        Path real = root.real();
        if (root.type() != Stat.FOLDER && root.type() != Stat.FILE) {
            throw refusal(mount, "is neither a folder nor a plain file. Sockets and devices cannot be mounted.");
        }
        if (mount.reviewed() && root.type() != Stat.FOLDER) {
            throw refusal(mount, "is a file, and only a folder can be under review. Mount its folder.");
        }
        if (KERNEL_FOLDERS.stream().anyMatch(real::startsWith) && !real.startsWith("/dev/shm")) {
            throw refusal(mount, "belongs to the host's kernel and cannot be mounted.");
        }
        Optional<String> breadth = breadth(real);
        if (breadth.isPresent() && !policy.unsafe().broadMounts()) {
            throw refusal(mount, breadth.get() + ". Mount a narrower folder, or set `unsafe: {broad-mounts: true}`.");
        }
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

    static List<Mount> allMounts(Policy policy) {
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
