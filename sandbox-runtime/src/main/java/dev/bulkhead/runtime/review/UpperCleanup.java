package dev.bulkhead.runtime.review;

import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.mounts.ReviewedProject;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.TreePath;
import dev.bulkhead.runtime.tree.TreeSize;
import dev.bulkhead.runtime.tree.Whiteouts;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes out of a review's upper layer what has been applied or is to be discarded, so that the host's files show again. */
final class UpperCleanup {
    private final ReviewLayers layers;
    private final Descriptor host;
    private final TreePath root;
    private final Map<String, String> originals;

    private interface Work {
        void run(UpperCleanup cleanup) throws IOException;
    }

    private UpperCleanup(ReviewLayers layers, Descriptor host, TreePath root) throws IOException {
        this.layers = layers;
        this.host = host;
        this.root = root;
        originals = layers.review.originals().read();
    }

    static void afterApply(ReviewLayers layers, Descriptor host, ApplyJournal.Plan plan) throws IOException {
        run(layers, host, cleanup -> {
            for (ApplyJournal.Step step : plan.steps()) {
                cleanup.originals.remove(step.path());
                step.to().ifPresent(version -> cleanup.originals.put(step.path(), Originals.fingerprint(version)));
            }
        });
    }

    static void discard(ReviewLayers layers, Descriptor host, List<List<FileName>> selected) throws IOException {
        run(layers, host, cleanup -> {
            for (List<FileName> route : selected) {
                cleanup.revert(cleanup.root, route);
            }
        });
    }

    /** Guests' changes wait meanwhile. */
    private static void run(ReviewLayers layers, Descriptor host, Work work) throws IOException {
        synchronized (layers.usage) {
            TreeSize before = layers.review.size();
            try (FileTree tree = layers.open(host, FileTree.Observer.NONE)) {
                UpperCleanup cleanup = new UpperCleanup(layers, host, tree.root());
                work.run(cleanup);
                cleanup.dropUnchanged(tree.root());
                cleanup.originals.keySet().removeIf(cleanup::showsTheHosts);
                layers.review.originals().replace(cleanup.originals);
            } finally {
                TreeSize growth = layers.review.size().minus(before);
                layers.usage.add(growth.bytes(), growth.files());
            }
        }
    }

    private void revert(TreePath folder, List<FileName> route) throws IOException {
        if (route.isEmpty()) {
            for (Descriptor.Entry entry : folder.descriptor().list(Integer.MAX_VALUE)) {
                folder.revert(entry.name());
            }
            return;
        }
        FileName name = route.get(0);
        if (route.size() == 1) {
            folder.revert(name);
            return;
        }
        List<FileName> rest = route.subList(1, route.size());
        Optional<Stat> found = folder.find(name);
        if (found.filter(Stat::isFolder).isEmpty()) {
            if (!exists(
                    TreePath.of(host),
                    Stream.concat(folder.route().stream(), route.stream()).toList())) {
                return;
            }
            if (found.isPresent()) {
                throw new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "The sandbox has put a file in the place of the folder "
                                + Printable.quoted(Change.text(folder.routeTo(name)))
                                + ". Discard that path, and not one below it.");
            }
            // The folder was removed. It comes back empty, and then gets this one path.
            folder.add(name, (place, made) -> {
                        place.makeFolder(made, 0755);
                        return place.folder(made);
                    })
                    .close();
        }
        try (TreePath inside = folder.child(name)) {
            revert(inside, rest);
        }
    }

    private void dropUnchanged(TreePath folder) throws IOException {
        Descriptor upper = folder.descriptor();
        TreePath under = folder.lower();
        for (Descriptor.Entry entry : upper.list(Integer.MAX_VALUE)) {
            FileName name = entry.name();
            try {
                if (isUnchanged(folder, under, name)) {
                    folder.revert(name);
                }
            } catch (Errno | AccessDeniedException e) {
                // What cannot be compared stays.
            }
        }
    }

    private boolean isUnchanged(TreePath folder, @Nullable TreePath under, FileName name) throws IOException {
        Descriptor upper = folder.descriptor();
        Stat own = upper.stat(name);
        Optional<Stat> theirs = under == null ? Optional.empty() : under.find(name);
        if (Whiteouts.is(upper, name, own) || under == null || theirs.isEmpty()) {
            if (own.isFolder()) {
                dropWhiteoutsIn(folder, name);
            }
            return theirs.isEmpty() && Whiteouts.is(upper, name, own);
        }
        if (own.isFolder()) {
            try (TreePath inside = folder.child(name)) {
                if (theirs.get().isFolder() && ReviewedProject.isGitFolder(name)) {
                    return !holdsHistory(inside.descriptor());
                }
                dropUnchanged(inside);
                return theirs.get().isFolder()
                        && inside.descriptor().list(Integer.MAX_VALUE).isEmpty();
            }
        }
        // A program that has the file open would go on writing to one that nobody can see.
        if (layers.usage.isOpen(own.identity())) {
            return false;
        }
        String original = originals.get(Change.key(folder.routeTo(name)));
        if (original == null && own.size() != theirs.get().size()) {
            return false;
        }
        FileVersion version = FileVersion.of(upper, name).orElseThrow();
        return Originals.fingerprint(version).equals(original)
                || (own.size() == theirs.get().size()
                        && FileVersion.of(under.descriptor(), name).equals(Optional.of(version)));
    }

    /** One that hides nothing would hide a file that the host makes later. */
    private static void dropWhiteoutsIn(TreePath folder, FileName name) throws Errno {
        try (Descriptor inside = folder.descriptor().folder(name)) {
            Whiteouts.prune(inside, null);
        }
    }

    /** Whether a git folder's upper layer has more than the index, which git rewrites whenever it looks. */
    static boolean holdsHistory(Descriptor gitFolder) throws Errno {
        return gitFolder.list(Integer.MAX_VALUE).stream()
                .anyMatch(entry -> !entry.name().toString().equals("index"));
    }

    private boolean showsTheHosts(String path) {
        try (TreePath shown = root.below(Change.routeOf(path))) {
            return shown.isLower();
        } catch (Errno e) {
            return e.number() == Errno.ENOENT && !existsOnHost(path);
        }
    }

    private boolean existsOnHost(String path) {
        try {
            return exists(TreePath.of(host), Change.routeOf(path));
        } catch (Errno e) {
            return false;
        }
    }

    private static boolean exists(TreePath top, List<FileName> route) {
        try (TreePath unused = top.below(route)) {
            return true;
        } catch (Errno e) {
            return false;
        }
    }
}
