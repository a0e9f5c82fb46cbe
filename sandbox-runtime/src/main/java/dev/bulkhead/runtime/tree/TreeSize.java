package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.Stat;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a tree holds. A file counts with its full length, holes included, and once however many names it has. */
public record TreeSize(long bytes, long files) {
    public static final TreeSize NONE = new TreeSize(0, 0);

    /** What cannot be measured counts as too much, or depth would be a way round a limit. */
    private static final long TOO_MUCH = Long.MAX_VALUE / 64;

    private static final int MAX_DEPTH = 257;

    /**
     * How an upper layer differs from what is under it.
     *
     * @param hidden what it removes or replaces
     * @param locked whether it has a file or folder that its owner may not read
     */
    public record Difference(TreeSize added, TreeSize hidden, boolean locked) {}

    public TreeSize plus(TreeSize other) {
        return new TreeSize(Math.min(TOO_MUCH, bytes + other.bytes), files + other.files);
    }

    public TreeSize minus(TreeSize other) {
        return new TreeSize(bytes - other.bytes, files - other.files);
    }

    /** All that is in a folder. */
    public static TreeSize of(TreePath folder) throws Errno {
        Counter counter = new Counter();
        counter.addContents(folder);
        return counter.total;
    }

    /** Looks only at the upper layer, and at what that hides. */
    public static Difference ofUpper(TreePath root) throws Errno {
        Counter added = new Counter();
        Counter hidden = new Counter();
        compare(root.descriptor(), root.lower(), 0, added, hidden);
        return new Difference(added.total, hidden.total, added.locked);
    }

    private static void compare(Descriptor upper, @Nullable TreePath lower, int depth, Counter added, Counter hidden)
            throws Errno {
        added.noteMode(upper.stat());
        if (depth > MAX_DEPTH) {
            added.total = added.total.plus(new TreeSize(TOO_MUCH, 0));
            return;
        }
        try (OwnerAccess unused = OwnerAccess.toRead(upper)) {
            for (Descriptor.Entry entry : upper.list(Integer.MAX_VALUE)) {
                FileName name = entry.name();
                Stat stat = upper.find(name).orElse(null);
                if (stat == null) {
                    continue;
                }
                if (!Whiteouts.is(upper, name, stat)) {
                    added.add(stat);
                }
                Optional<Stat> old = lower == null ? Optional.empty() : lower.find(name);
                old.ifPresent(hidden::add);
                try (TreePath under =
                        lower != null && old.filter(Stat::isFolder).isPresent() ? lower.child(name) : null) {
                    if (stat.isFolder()) {
                        try (Descriptor inside = upper.folder(name)) {
                            compare(inside, under, depth + 1, added, hidden);
                        }
                    } else if (under != null) {
                        hidden.addContents(under);
                    }
                }
            }
        }
    }

    /** What the upper layer alone has in a folder. */
    public static TreeSize ofUpper(Descriptor folder) throws Errno {
        return ofUpper(TreePath.of(folder)).added();
    }

    private static final class Counter {
        private final Set<Stat.Identity> linked = new HashSet<>();
        TreeSize total = NONE;
        boolean locked;

        void add(Stat stat) {
            boolean counts = stat.isFile() && (stat.links() == 1 || linked.add(stat.identity()));
            total = total.plus(new TreeSize(counts ? stat.size() : 0, 1));
            noteMode(stat);
        }

        void noteMode(Stat stat) {
            int needed = stat.isFolder() ? 0500 : stat.isFile() ? 0400 : 0;
            locked |= (stat.mode() & needed) != needed;
        }

        void addContents(TreePath folder) throws Errno {
            if (folder.route().size() > MAX_DEPTH) {
                total = total.plus(new TreeSize(TOO_MUCH, 0));
                return;
            }
            try (OwnerAccess unused = OwnerAccess.toRead(folder.descriptor())) {
                for (Descriptor.Entry entry : folder.list(Integer.MAX_VALUE)) {
                    Stat stat = folder.stat(entry.name());
                    add(stat);
                    if (stat.isFolder()) {
                        try (TreePath inside = folder.child(entry.name())) {
                            addContents(inside);
                        }
                    }
                }
            }
        }
    }
}
