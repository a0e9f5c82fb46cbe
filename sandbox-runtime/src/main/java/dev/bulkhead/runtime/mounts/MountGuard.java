package dev.bulkhead.runtime.mounts;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.mounts.Protection;
import dev.bulkhead.policy.values.FileNames;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.mounts.ProtectedPaths.Kind;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides what one of the operator's mounts hides, and what stays read-only in it when it is writable. */
public final class MountGuard {
    /** A larger folder cannot be renamed. {@code mv} then copies it, and each file is checked by itself. */
    private static final int MAX_MOVED_ENTRIES = 200_000;

    /** Finds the protected paths in what a VM has of the root. */
    interface PathFinder {
        ProtectedPaths find(Descriptor top) throws IOException;
    }

    private record Attached(TreePath top, ProtectedPaths paths) {}

    private final Mount mount;
    private final HostRoot root;
    private final List<String> hostNames;
    private final PathFinder finder;
    private final GitFolders gitFolders;
    private final boolean guardsGit;
    private final boolean guardsSettings;
    private @Nullable Attached attached;

    MountGuard(Mount mount, HostRoot root, PathFinder finder, GitFolders gitFolders) {
        this.mount = mount;
        this.root = root;
        this.hostNames = ProtectedPaths.folded(root.real());
        this.finder = finder;
        this.gitFolders = gitFolders;
        this.guardsGit = !mount.unprotected().contains(Protection.GIT);
        this.guardsSettings = !mount.unprotected().contains(Protection.CLIENT_SETTINGS);
    }

    HostRoot root() {
        return root;
    }

    /** Makes this judge the very tree that its VM is served. The caller keeps it open. */
    void attach(FileTree tree) throws IOException {
        attached = new Attached(tree.root(), finder.find(tree.bottom()));
    }

    ProtectedPaths paths() {
        return Objects.requireNonNull(attached).paths();
    }

    boolean hasHidePatterns() {
        return !mount.hide().isEmpty();
    }

    /** Whether a file of a work tree is read-only here. Unlike {@link #whyReadOnly}, this looks at no file. */
    boolean protects(List<String> names, boolean folder) {
        List<String> path = onHost(names);
        return paths().covering(path, Kind.READ_ONLY).isPresent()
                || (guardsSettings
                        && (ClientSettings.covers(path, hostNames.size())
                                || (!folder && ClientSettings.isHome(path, hostNames.size()))));
    }

    boolean hides(List<String> names) {
        return mount.hiddenBy(names).isPresent()
                || paths().covering(onHost(names), Kind.HIDDEN).isPresent();
    }

    /** Why the file at this place, whether it exists or not, cannot be made, changed or removed. */
    Optional<String> whyReadOnly(List<FileName> route) throws Errno {
        List<String> path = onHost(names(route));
        Optional<String> reason = paths().covering(path, Kind.READ_ONLY);
        if (reason.isEmpty() && guardsSettings && ClientSettings.covers(path, hostNames.size())) {
            return Optional.of(ClientSettings.REASON);
        }
        for (int i = 1; reason.isEmpty() && guardsGit && i < path.size(); i++) {
            if (GitFolders.isControl(path.get(i)) && isHostGitFolder(route, i, path)) {
                return Optional.of(GitFolders.REASON);
            }
        }
        return reason;
    }

    /** Looks at the folder that the first {@code length} names of the host path lead to. */
    private boolean isHostGitFolder(List<FileName> route, int length, List<String> path) throws Errno {
        String name = length == 0 ? "" : path.get(length - 1);
        if (length < hostNames.size()) {
            return name.equals(GitFolders.DOT_GIT) || root.liesInGitFolderAt(length);
        }
        try (TreePath folder =
                Objects.requireNonNull(attached).top().below(route.subList(0, length - hostNames.size()))) {
            return folder.stat().isFolder() && gitFolders.belongsToHost(folder, name);
        } catch (Errno e) {
            if (e.number() == Errno.ENOENT || e.number() == Errno.ENOTDIR) {
                return false;
            }
            throw e;
        }
    }

    void checkChange(OpenPath file) throws IOException {
        refuseIf(whyReadOnly(file.route()), file.route());
        if (file.stat().isFile()) {
            requireOwnIfDotGit(file.route(), file.stat());
        }
    }

    void checkCreate(OpenPath folder, FileName name, int type) throws IOException {
        List<FileName> route = folder.routeTo(name);
        requireVisibleAndWritable(route);
        // A real folder may be made on the way to a protected file. A link would lead somewhere else.
        if (type != Stat.FOLDER) {
            requireLoose(route);
        }
        if (guardsGit && GitFolders.isMark(folded(name))) {
            requireNoSecondRepository(folder, name);
        }
    }

    /** With its .git spoiled, git would take a work tree that looks like a git folder for one, and obey it. */
    private void requireNoSecondRepository(OpenPath folder, FileName name) throws IOException {
        TreePath here = folder.path();
        Optional<Stat> dotGit = here.find(FileName.of(GitFolders.DOT_GIT));
        boolean completes = folded(name).equals("head")
                ? GitFolders.has(here, "objects") || GitFolders.has(here, "commondir")
                : GitFolders.has(here, "HEAD");
        if (completes && dotGit.isPresent() && !gitFolders.isOwn(dotGit.get().identity())) {
            refuseIf(Optional.of(GitFolders.REASON), folder.routeTo(name));
        }
    }

    /** Notes the git folders that the sandbox makes, so that it can go on to fill them. */
    void created(OpenPath folder, FileName name) throws Errno {
        TreePath here = folder.path();
        if (folded(name).equals(GitFolders.DOT_GIT)) {
            try (TreePath dotGit = here.child(name)) {
                gitFolders.claim(dotGit);
            }
        } else {
            gainedName(folder, name);
        }
    }

    /** git gives a work tree's folder its HEAD by a rename. */
    void gainedName(OpenPath folder, FileName name) throws Errno {
        TreePath here = folder.path();
        if (isDecisive(here, name) && GitFolders.looksLikeOne(here) && !endsWithDotGit(folder.route())) {
            gitFolders.claim(here);
        }
    }

    /** Whether the folder would not look like a git folder without this new entry. */
    private static boolean isDecisive(TreePath folder, FileName made) throws Errno {
        return switch (made.toString()) {
            case "HEAD" -> true;
            case "objects" -> !GitFolders.has(folder, "commondir");
            case "commondir" -> !GitFolders.has(folder, "objects");
            default -> false;
        };
    }

    void checkRemove(OpenPath folder, FileName name) throws IOException {
        List<FileName> route = folder.routeTo(name);
        Stat stat = folder.path().stat(name);
        requireVisibleAndWritable(route);
        refuseIf(paths().leadingTo(onHost(names(route))), route);
        if (!stat.isFolder()) {
            requireLoose(route);
        }
        requireOwnIfDotGit(route, stat);
        // Without its marks a git folder would no longer be known, and so no longer protected.
        List<String> path = onHost(names(route));
        if (guardsGit && GitFolders.isMark(folded(name)) && isHostGitFolder(route, path.size() - 1, path)) {
            refuseIf(Optional.of(GitFolders.REASON), route);
        }
    }

    void checkMove(OpenPath from, FileName name, OpenPath to, FileName newName) throws IOException {
        List<FileName> target = to.routeTo(newName);
        checkRemove(from, name);
        requireLoose(from.routeTo(name));
        // git replaces HEAD by a rename, so an existing mark may be the target.
        checkCreate(to, newName, Stat.LINK);
        Optional<Stat> replaced = to.path().find(newName);
        if (replaced.isPresent()) {
            requireOwnIfDotGit(target, replaced.get());
        }
        if (from.path().stat(name).isFolder()) {
            try (OpenPath moving = from.child(name)) {
                checkContents(moving, target, MAX_MOVED_ENTRIES);
            }
        }
    }

    /** A folder takes its contents along, so each must be free to leave its place and to take its new one. */
    private int checkContents(OpenPath folder, List<FileName> target, int budget) throws IOException {
        if (folder.route().size() >= FuseNode.MAX_DEPTH) {
            throw new Errno(Errno.EXDEV);
        }
        int left = budget;
        for (Descriptor.Entry entry : folder.path().list(MAX_MOVED_ENTRIES)) {
            if (--left < 0) {
                throw new Errno(Errno.EXDEV);
            }
            List<FileName> before = folder.routeTo(entry.name());
            List<FileName> after = new ArrayList<>(target);
            after.add(entry.name());
            if (hides(names(before)) != hides(names(after))) {
                refuseIf(Optional.of("a folder whose hidden contents depend on its name"), folder.route());
            }
            refuseIf(whyReadOnly(before), before);
            refuseIf(whyReadOnly(after), after);
            Stat stat = folder.path().stat(entry.name());
            requireOwnIfDotGit(before, stat);
            if (stat.isFolder()) {
                try (OpenPath inside = folder.child(entry.name())) {
                    left = checkContents(inside, after, left);
                }
            } else {
                requireLoose(after);
            }
        }
        return left;
    }

    void requireVisibleAndWritable(List<FileName> route) throws IOException {
        if (hides(names(route))) {
            throw new FileRefusal(
                    Errno.EACCES, describe(route) + " is a name that the policy hides, so it cannot be used.");
        }
        refuseIf(whyReadOnly(route), route);
    }

    /** Refuses a name that protected files are reached through. */
    void requireLoose(List<FileName> route) throws FileRefusal {
        List<String> path = onHost(names(route));
        refuseIf(paths().leadingTo(path), route);
        if (guardsSettings && ClientSettings.isHome(path, hostNames.size())) {
            refuseIf(Optional.of(ClientSettings.REASON), route);
        }
    }

    private void requireOwnIfDotGit(List<FileName> route, Stat stat) throws FileRefusal {
        if (guardsGit && endsWithDotGit(route) && !gitFolders.isOwn(stat.identity())) {
            refuseIf(Optional.of(GitFolders.REASON), route);
        }
    }

    private boolean endsWithDotGit(List<FileName> route) {
        List<String> path = onHost(names(route));
        return !path.isEmpty() && path.get(path.size() - 1).equals(GitFolders.DOT_GIT);
    }

    private void refuseIf(Optional<String> reason, List<FileName> route) throws FileRefusal {
        if (reason.isPresent()) {
            throw new FileRefusal(
                    Errno.EROFS, describe(route) + " is protected: it is, or leads to, " + reason.get() + ".");
        }
    }

    private String describe(List<FileName> route) {
        return route.isEmpty() ? mount.at().toString() : mount.at() + "/" + String.join("/", names(route));
    }

    private List<String> onHost(List<String> names) {
        List<String> path = new ArrayList<>(hostNames);
        names.forEach(name -> path.add(FileNames.fold(name)));
        return path;
    }

    private static String folded(FileName name) {
        return FileNames.fold(name.toString());
    }

    static List<String> names(List<FileName> route) {
        return route.stream().map(FileName::toString).toList();
    }
}
