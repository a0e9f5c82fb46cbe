package dev.bulkhead.runtime.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Copies a tree that a guest may have made, with its modes, times, holes and hard links. No link is
 * followed, in the source or in the target.
 */
public final class TreeCopy implements AutoCloseable {
    private static final int MAX_DEPTH = 300;
    private static final int MAX_LINKED = 2048;

    /** Looks at each file before it is copied, and throws to refuse it. */
    public interface Inspector {
        void inspect(String path, Path content) throws IOException;
    }

    private final Inspector inspector;

    /** Beyond the limit, a file's further names become copies. */
    private final Map<Stat.Identity, Descriptor> linked = new HashMap<>();

    public TreeCopy(Inspector inspector) {
        this.inspector = inspector;
    }

    /** Makes {@code target}, which must not exist. {@code shownAs} names the source to the inspector. */
    public void copy(Path source, Path target, String shownAs) throws IOException {
        Files.createDirectory(target);
        try (Descriptor from = Descriptor.of(source);
                Descriptor to = Descriptor.of(target)) {
            copyFolder(from, to, shownAs, 0);
            keepAttributes(from.stat(), to);
        }
    }

    /** Copies a file or a folder into a folder. Files of the same name are replaced, and folders merged. */
    public void copy(Descriptor source, Descriptor targetFolder, FileName name, String shownAs) throws IOException {
        copy(source, targetFolder, name, shownAs, 0);
    }

    private void copyFolder(Descriptor from, Descriptor to, String path, int depth) throws IOException {
        if (depth > MAX_DEPTH) {
            throw new IOException("a folder lies more than " + MAX_DEPTH + " levels deep");
        }
        for (Descriptor.Entry entry : from.list(Integer.MAX_VALUE)) {
            try (Descriptor child = from.child(entry.name())) {
                copy(child, to, entry.name(), path + "/" + entry.name(), depth + 1);
            }
        }
    }

    private void copy(Descriptor source, Descriptor folder, FileName name, String path, int depth) throws IOException {
        Stat stat = source.stat();
        Optional<Stat> existing = folder.find(name);
        if (existing.isPresent() && !(existing.get().isFolder() && stat.isFolder())) {
            folder.remove(name, false);
        }
        if (stat.type() == Stat.LINK) {
            folder.makeLink(name, source.linkTarget());
            return;
        }
        Descriptor first = linked.get(stat.identity());
        if (first != null) {
            folder.addName(name, first);
            return;
        }
        if (!stat.isFolder()) {
            folder.makeNode(name, stat.type() | 0600);
        } else if (folder.find(name).isEmpty()) {
            folder.makeFolder(name, 0700);
        }
        try (Descriptor target = folder.child(name)) {
            if (target.stat().type() != stat.type()) {
                throw new IOException(path + " changed while it was being copied");
            }
            copyContent(source, stat, target, path, depth);
            keepAttributes(stat, target);
            if (stat.isFile() && stat.links() > 1 && linked.size() < MAX_LINKED) {
                linked.put(stat.identity(), target.duplicate());
            }
        }
    }

    private void copyContent(Descriptor source, Stat stat, Descriptor target, String path, int depth)
            throws IOException {
        int needed = stat.isFolder() ? 0500 : 0400;
        boolean locked = (stat.mode() & needed) != needed;
        if (locked) {
            source.setMode((stat.mode() & 07777) | needed);
        }
        try {
            if (stat.isFolder()) {
                copyFolder(source, target, path, depth);
            } else if (stat.isFile()) {
                inspector.inspect(path, source.path());
                SparseFiles.copyInto(source.path(), target.path(), 0);
            }
        } finally {
            if (locked) {
                source.setMode(stat.mode() & 07777);
            }
        }
    }

    private static void keepAttributes(Stat stat, Descriptor target) throws Errno {
        target.setMode(stat.mode() & 01777);
        Instant accessed = stat.accessed();
        Instant modified = stat.modified();
        target.setTimes(accessed.getEpochSecond(), accessed.getNano(), modified.getEpochSecond(), modified.getNano());
    }

    @Override
    public void close() {
        linked.values().forEach(Descriptor::close);
    }
}
