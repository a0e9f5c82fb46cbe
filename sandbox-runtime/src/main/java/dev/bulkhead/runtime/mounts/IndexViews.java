package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a guest's git from taking a hidden file for a deleted one, and from trying to put back a protected one. The
 * guest reads each index with those entries marked skip-worktree, and the marks come off again when it stores one. So
 * the index on the host never has them.
 */
final class IndexViews {
    static final String LOCK = "index.lock";

    private static final int MAX_CACHED = 8;
    private static final int MAX_TOLD = 64;
    private static final int MAX_CONFLICTS = 256;
    private static final String PURPOSE = "read a git index";

    /**
     * @param viewSize empty if the guest gets the file as it is
     * @param conflicts the withheld files that a merge has left unmerged
     */
    record Summary(boolean readable, OptionalLong viewSize, Set<List<FileName>> conflicts) {}

    private record Version(WorkTree tree, Stat.Identity file, FuseNode.Stamp stamp) {}

    /** A list of an index's paths, by its hash, and the rules that it was judged by. */
    private record PathList(WorkTree tree, ProtectedPaths rules, String hash) {}

    private interface Work<T> {
        T run(Optional<GitIndex> index) throws IOException;
    }

    private final NodeTable nodes;
    private final VmLimitShare memory;
    private final RefusalNotes notes;
    private final Map<Version, Summary> summaries = new LinkedHashMap<>();
    private final Map<PathList, BitSet> judged = new LinkedHashMap<>();
    private final Set<String> toldOf = new HashSet<>();

    IndexViews(NodeTable nodes, VmLimitShare memory, RefusalNotes notes) {
        this.notes = notes;
        this.nodes = nodes;
        this.memory = memory;
    }

    static boolean isIndex(FuseNode node) {
        return node.identity.type() == Stat.FILE
                && node.share.guard().isPresent()
                && !node.links.isEmpty()
                && node.links.get(0).name().toString().equals(GitIndex.NAME);
    }

    /** The stat as the guest is to have it. A view is longer than its file. */
    Stat shown(FuseNode node, Stat stat) throws IOException {
        for (FileHandle handle : node.handles) {
            if (handle.view != null) {
                return stat.withSize(handle.view.length);
            }
        }
        if (!isIndex(node)) {
            return stat;
        }
        try (OpenPath folder = node.links.get(0).parent().locate()) {
            Optional<WorkTree> tree = WorkTree.of(folder);
            return tree.isEmpty()
                    ? stat
                    : stat.withSize(summary(folder, tree.get()).viewSize().orElse(stat.size()));
        }
    }

    /** What the guest reads in place of this open file, if anything. */
    byte @Nullable [] viewOf(FuseNode node, Descriptor file) throws IOException {
        if (!isIndex(node)) {
            return null;
        }
        try (OpenPath folder = node.links.get(0).parent().locate()) {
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
    Summary summary(OpenPath folder, WorkTree tree) throws IOException {
        FileName name = FileName.of(GitIndex.NAME);
        if (NameOperations.visible(folder, name).isEmpty()) {
            return new Summary(true, OptionalLong.empty(), Set.of());
        }
        try (TreePath stored = folder.path().child(name)) {
            Descriptor file = stored.descriptor();
            Stat stat = file.stat();
            FuseNode.Stamp stamp = FuseNode.Stamp.of(stat);
            Version version = stamp == null ? null : new Version(tree, stat.identity(), stamp);
            Summary summary = summaries.get(version);
            if (summary == null) {
                summary = with(file, folder, index -> summarise(index, tree));
            }
            if (version != null) {
                cache(summaries, version, summary);
            }
            return summary;
        }
    }

    private static <K, V> void cache(Map<K, V> cache, K key, V value) {
        cache.put(key, value);
        if (cache.size() > MAX_CACHED) {
            cache.remove(cache.keySet().iterator().next());
        }
    }

    /** The positions of the withheld entries. Matching every path is slow, and most commands leave the paths alone. */
    private int[] withheld(GitIndex index, WorkTree tree) {
        return withheld(index, tree, tree::withholds);
    }

    private int[] withheld(GitIndex index, WorkTree tree, Predicate<GitIndexEntry> judge) {
        PathList key = new PathList(tree, tree.share().guard().orElseThrow().paths(), index.hashOfPaths());
        BitSet found = judged.get(key);
        if (found == null) {
            found = new BitSet();
            for (int i = 0; i < index.entries().size(); i++) {
                found.set(i, judge.test(index.entries().get(i)));
            }
            cache(judged, key, found);
        }
        return found.stream().toArray();
    }

    private Summary summarise(Optional<GitIndex> read, WorkTree tree) throws Errno {
        if (read.isEmpty()) {
            return new Summary(false, OptionalLong.empty(), Set.of());
        }
        GitIndex index = read.get();
        Set<List<FileName>> conflicts = new HashSet<>();
        for (int i : withheld(index, tree)) {
            if (index.entries().get(i).isUnmerged() && conflicts.size() < MAX_CONFLICTS) {
                conflicts.add(tree.routeTo(index.entries().get(i)));
            }
        }
        return new Summary(
                true, mark(index, tree) ? OptionalLong.of(index.toBytes().length) : OptionalLong.empty(), conflicts);
    }

    /** Returns whether any entry is withheld. */
    private boolean mark(GitIndex index, WorkTree tree) {
        int[] withheld = withheld(index, tree);
        for (int i : withheld) {
            GitIndexEntry entry = index.entries().get(i);
            if (!entry.isUnmerged()) {
                Optional<Stat> visible = statOf(entry, tree);
                if (visible.filter(entry::isOlderThan).isPresent() && !entry.skipsWorkTree()) {
                    tellOf(tree.describe(entry));
                }
                // Even with the mark, git refuses to switch branches over a file whose stat differs from its entry's.
                index.entries()
                        .set(i, visible.map(entry::withStat).orElse(entry).skippingWorkTree(true));
            }
        }
        return withheld.length > 0;
    }

    /** The user has edited a protected file, and may expect the guest's next commit to hold that. */
    private void tellOf(String path) {
        if (toldOf.size() < MAX_TOLD && toldOf.add(path)) {
            notes.add("git in the sandbox takes " + path + " as unchanged, since it is protected. Any change to it must"
                    + " be committed on the host.");
        }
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
    boolean unmark(OpenPath folder) throws IOException {
        Optional<WorkTree> tree = WorkTree.of(folder);
        if (tree.isEmpty()) {
            return false;
        }
        FileName name = FileName.of(GitIndex.NAME);
        try (TreePath locked = folder.path().child(FileName.of(LOCK))) {
            Descriptor lock = locked.writable();
            return with(lock, folder, next -> {
                if (next.isEmpty()) {
                    return false;
                }
                if (NameOperations.visible(folder, name).isEmpty()) {
                    return unmark(lock, next.get(), Optional.empty(), tree.get());
                }
                try (TreePath file = folder.path().child(name)) {
                    return with(file.descriptor(), folder, last -> unmark(lock, next.get(), last, tree.get()));
                }
            });
        }
    }

    private boolean unmark(Descriptor lock, GitIndex next, Optional<GitIndex> last, WorkTree tree) throws IOException {
        List<GitIndexEntry> before = last.map(GitIndex::entries).orElse(List.of());
        int[] withheldBefore = last.map(index -> withheld(index, tree)).orElse(new int[0]);
        // Only the paths that are new need to be matched.
        int[] withheld = withheld(next, tree, entry -> {
            int at = Collections.binarySearch(before, entry, GitIndexEntry.ORDER);
            return (at >= 0 && before.get(at).isFolder() == entry.isFolder())
                    ? Arrays.binarySearch(withheldBefore, at) >= 0
                    : tree.withholds(entry);
        });
        for (int i : withheld) {
            GitIndexEntry entry = next.entries().get(i);
            int at = Collections.binarySearch(before, entry, GitIndexEntry.ORDER);
            GitIndexEntry old = at < 0 ? null : before.get(at);
            next.entries().set(i, entry.withStatOf(old).skippingWorkTree(old != null && old.skipsWorkTree()));
        }
        if (withheld.length > 0) {
            rewrite(tree.share(), lock, next.toBytes());
        }
        return withheld.length > 0;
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

    private <T> T with(Descriptor file, OpenPath folder, Work<T> work) throws IOException {
        long bytes = GitIndex.HEAP_FACTOR * GitIndex.sizeOf(file, folder.path());
        memory.requireBytes(bytes, PURPOSE);
        try {
            return work.run(GitIndex.read(file, folder.path()));
        } finally {
            memory.giveBack(bytes);
        }
    }
}
