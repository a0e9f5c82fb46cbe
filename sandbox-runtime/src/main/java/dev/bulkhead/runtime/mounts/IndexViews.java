package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.ListIterator;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a guest's git from taking a hidden file for a deleted one, and from trying to put back a protected one. The
 * guest reads each index with those entries marked skip-worktree, and the marks come off again when it stores one. So
 * the index on the host never has them.
 */
final class IndexViews {
    static final String LOCK = "index.lock";

    private static final int MAX_SUMMARIES = 8;
    private static final int MAX_CONFLICTS = 256;
    private static final String PURPOSE = "read a git index";

    /**
     * @param viewSize empty if the guest gets the file as it is
     * @param conflicts the withheld files that a merge has left unmerged
     */
    record Summary(boolean readable, OptionalLong viewSize, Set<List<FileName>> conflicts) {}

    private record Version(WorkTree tree, Stat.Identity file, Node.Stamp stamp) {}

    private interface Work<T> {
        T run(Optional<GitIndex> index) throws IOException;
    }

    private final Nodes nodes;
    private final VmAllowance memory;
    private final Map<Version, Summary> summaries = new LinkedHashMap<>();

    IndexViews(Nodes nodes, VmAllowance memory) {
        this.nodes = nodes;
        this.memory = memory;
    }

    private static boolean isIndex(Node node) {
        return node.identity.type() == Stat.FILE
                && node.share.guard().isPresent()
                && !node.links.isEmpty()
                && node.links.get(0).name().toString().equals(GitIndex.NAME);
    }

    /** The stat as the guest is to have it. A view is longer than its file. */
    Stat shown(Node node, Stat stat) throws IOException {
        for (Handle handle : node.handles) {
            if (handle.view != null) {
                return stat.withSize(handle.view.length);
            }
        }
        if (!isIndex(node)) {
            return stat;
        }
        try (Place folder = node.links.get(0).parent().locate()) {
            Optional<WorkTree> tree = WorkTree.of(folder);
            return tree.isEmpty()
                    ? stat
                    : stat.withSize(summary(folder, tree.get()).viewSize().orElse(stat.size()));
        }
    }

    /** What the guest reads in place of this open file, if anything. */
    byte @Nullable [] viewOf(Node node, Descriptor file) throws IOException {
        if (!isIndex(node)) {
            return null;
        }
        try (Place folder = node.links.get(0).parent().locate()) {
            Optional<WorkTree> tree = WorkTree.of(folder);
            if (tree.isEmpty() || summary(folder, tree.get()).viewSize().isEmpty()) {
                return null;
            }
            return with(
                            file,
                            folder,
                            index -> index.filter(found -> mark(found, tree.get()))
                                    .map(GitIndex::toBytes))
                    .orElse(null);
        }
    }

    /** Of the index that a git folder has now. */
    Summary summary(Place folder, WorkTree tree) throws IOException {
        FileName name = FileName.of(GitIndex.NAME);
        if (NameOperations.visible(folder, name).isEmpty()) {
            return new Summary(true, OptionalLong.empty(), Set.of());
        }
        try (Descriptor file = folder.descriptor().child(name)) {
            Stat stat = file.stat();
            Node.Stamp stamp = Node.Stamp.of(stat);
            Version version = stamp == null ? null : new Version(tree, stat.identity(), stamp);
            Summary summary = summaries.get(version);
            if (summary == null) {
                summary = with(file, folder, index -> summarise(index, tree));
            }
            if (version != null && summaries.put(version, summary) == null && summaries.size() > MAX_SUMMARIES) {
                summaries.remove(summaries.keySet().iterator().next());
            }
            return summary;
        }
    }

    private Summary summarise(Optional<GitIndex> index, WorkTree tree) throws Errno {
        Set<List<FileName>> conflicts = new HashSet<>();
        for (GitIndexEntry entry : index.map(GitIndex::entries).orElse(List.of())) {
            if (entry.isUnmerged() && conflicts.size() < MAX_CONFLICTS && tree.withholds(entry)) {
                conflicts.add(tree.routeTo(entry));
            }
        }
        return new Summary(
                index.isPresent(),
                index.isPresent() && mark(index.get(), tree)
                        ? OptionalLong.of(index.get().toBytes().length)
                        : OptionalLong.empty(),
                conflicts);
    }

    /** Returns whether any entry is withheld. */
    private boolean mark(GitIndex index, WorkTree tree) {
        boolean any = false;
        for (ListIterator<GitIndexEntry> entries = index.entries().listIterator(); entries.hasNext(); ) {
            GitIndexEntry entry = entries.next();
            if (!entry.isUnmerged() && tree.withholds(entry)) {
                any = true;
                // Even with the mark, git refuses to switch branches over a file whose stat differs from its entry's.
                entries.set(
                        statOf(entry, tree).map(entry::withStat).orElse(entry).skippingWorkTree(true));
            }
        }
        return any;
    }

    private Optional<Stat> statOf(GitIndexEntry entry, WorkTree tree) {
        try {
            return nodes.findVisible(tree.share(), tree.routeTo(entry));
        } catch (Errno e) {
            return Optional.empty();
        }
    }

    /**
     * Takes the marks off a lock file that is about to become the index, but for those that the user had set. Returns
     * whether the file has changed.
     */
    boolean unmark(Place folder) throws IOException {
        Optional<WorkTree> tree = WorkTree.of(folder);
        if (tree.isEmpty()) {
            return false;
        }
        try (Descriptor lock = folder.descriptor().child(FileName.of(LOCK))) {
            return with(lock, folder, index -> {
                if (index.isEmpty() || index.get().entries().stream().noneMatch(tree.get()::withholds)) {
                    return false;
                }
                Map<GitIndexEntry, GitIndexEntry> before = withheldNow(folder, tree.get());
                index.get().entries().replaceAll(entry -> {
                    GitIndexEntry old = before.get(entry);
                    return tree.get().withholds(entry)
                            ? entry.withStatOf(old).skippingWorkTree(old != null && old.skipsWorkTree())
                            : entry;
                });
                rewrite(folder.share(), lock, index.get().toBytes());
                return true;
            });
        }
    }

    private Map<GitIndexEntry, GitIndexEntry> withheldNow(Place folder, WorkTree tree) throws IOException {
        Map<GitIndexEntry, GitIndexEntry> withheld = new TreeMap<>(GitIndexEntry.ORDER);
        FileName name = FileName.of(GitIndex.NAME);
        if (NameOperations.visible(folder, name).isEmpty()) {
            return withheld;
        }
        try (Descriptor file = folder.descriptor().child(name)) {
            return with(file, folder, index -> {
                index.stream()
                        .flatMap(found -> found.entries().stream())
                        .filter(tree::withholds)
                        .forEach(entry -> withheld.put(entry, entry));
                return withheld;
            });
        }
    }

    private static void rewrite(Share share, Descriptor lock, byte[] content) throws IOException {
        Stat before = lock.stat();
        try (Descriptor file = lock.open(Descriptor.WRITE)) {
            OpenFiles.resize(share, file, content.length);
            file.write(ByteBuffer.wrap(content), 0);
            // git trusts an entry only if it is older than the index, so the index must not grow younger.
            file.setTimesFrom(before);
        }
    }

    private <T> T with(Descriptor file, Place folder, Work<T> work) throws IOException {
        long bytes = GitIndex.HEAP_FACTOR * GitIndex.sizeOf(file, folder.descriptor());
        memory.requireBytes(bytes, PURPOSE);
        try {
            return work.run(GitIndex.read(file, folder.descriptor()));
        } finally {
            memory.giveBack(bytes);
        }
    }
}
