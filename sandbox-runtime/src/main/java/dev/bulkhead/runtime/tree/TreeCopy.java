package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Copies a tree that a guest may have made, with its modes, times, holes and hard links, and leaves those of the source
 * as they were. No link is followed, in the source or in the target.
 */
public final class TreeCopy {
    static final int MAX_DEPTH = 300;

    /** All but setuid and setgid. */
    static final int KEPT_MODE = 01777;

    /** Looks at each file before it is copied, and throws to refuse it. */
    public interface Inspector {
        void inspect(String path, Path content) throws IOException;
    }

    private final Inspector inspector;

    public TreeCopy(Inspector inspector) {
        this.inspector = inspector;
    }

    /** Makes {@code target}, which must not exist. {@code shownAs} names the source to the inspector. */
    public void copy(Path source, Path target, String shownAs) throws IOException {
        Files.createDirectory(target);
        try (Descriptor from = Descriptor.of(source);
                Descriptor to = Descriptor.of(target)) {
            Stat stat = from.stat();
            try (HardLinks links = new HardLinks(to)) {
                copyContent(TreePath.of(from), stat, TreePath.of(to), shownAs, 0, links);
            }
            keepAttributes(from, stat, to);
        }
    }

    /** Copies a file or a folder into a folder. Files of the same name are replaced, and folders merged. */
    public void copy(TreePath source, TreePath targetFolder, FileName name, String shownAs) throws IOException {
        try (HardLinks links = new HardLinks(targetFolder.writable())) {
            copy(source, targetFolder, name, shownAs, 0, links);
        }
    }

    private void copy(TreePath source, TreePath folder, FileName name, String path, int depth, HardLinks links)
            throws IOException {
        Stat stat = source.stat();
        Optional<Stat> existing = folder.find(name);
        boolean merged = existing.isPresent() && existing.get().isFolder() && stat.isFolder();
        if (existing.isPresent() && !merged) {
            folder.remove(name, false);
        }
        boolean linked = links.hasCopyOf(stat);
        if (!merged) {
            folder.add(name, (place, made) -> make(source.descriptor(), stat, place, made, links))
                    .close();
        }
        if (linked) {
            return;
        }
        try (TreePath target = folder.child(name)) {
            if (target.stat().type() != stat.type()) {
                throw new IOException(path + " changed while it was being copied");
            }
            copyContent(source, stat, target, path, depth, links);
            keepAttributes(source.descriptor(), stat, target.writable());
            links.copied(stat, target.descriptor());
        }
    }

    private static Descriptor make(Descriptor source, Stat stat, Descriptor folder, FileName name, HardLinks links)
            throws Errno {
        if (links.addName(stat, folder, name)) {
            return folder.child(name);
        }
        if (stat.type() == Stat.LINK) {
            folder.makeLink(name, source.linkTarget());
        } else if (stat.isFolder()) {
            folder.makeFolder(name, 0700);
        } else {
            folder.makeNode(name, stat.type() | 0600);
        }
        return folder.child(name);
    }

    private void copyContent(TreePath source, Stat stat, TreePath target, String path, int depth, HardLinks links)
            throws IOException {
        try (OwnerAccess unused = OwnerAccess.toRead(source.descriptor())) {
            if (stat.isFile()) {
                inspector.inspect(path, source.descriptor().path());
                try (Descriptor from = source.descriptor().openUnnoticed();
                        Descriptor to = target.writable().open(Descriptor.WRITE)) {
                    SparseFiles.copy(from, to);
                }
            } else if (stat.isFolder()) {
                for (Descriptor.Entry entry : entries(source, depth)) {
                    try (TreePath child = source.child(entry.name())) {
                        copy(child, target, entry.name(), path + "/" + entry.name(), depth + 1, links);
                    }
                }
            }
        }
    }

    static List<Descriptor.Entry> entries(TreePath folder, int depth) throws IOException {
        if (depth > MAX_DEPTH) {
            throw new IOException("a folder lies more than " + MAX_DEPTH + " levels deep");
        }
        return folder.list(Integer.MAX_VALUE);
    }

    /** Shows the inspector each file, and copies nothing. */
    public void inspect(TreePath source, String shownAs) throws IOException {
        Stat stat = source.stat();
        try (OwnerAccess unused = OwnerAccess.toRead(source.descriptor())) {
            if (stat.isFile()) {
                inspector.inspect(shownAs, source.descriptor().path());
                restoreAccessTime(source.descriptor(), stat);
            } else if (stat.isFolder()) {
                for (Descriptor.Entry entry : entries(source, source.route().size())) {
                    try (TreePath child = source.child(entry.name())) {
                        inspect(child, shownAs + "/" + entry.name());
                    }
                }
            }
        }
    }

    private static void keepAttributes(Descriptor source, Stat stat, Descriptor target) throws Errno {
        setAttributes(target, stat);
        restoreAccessTime(source, stat);
    }

    static void setAttributes(Descriptor target, Stat stat) throws Errno {
        if (stat.type() != Stat.LINK) {
            target.setMode(stat.mode() & KEPT_MODE);
        }
        target.setTimesFrom(stat);
    }

    /** Reading a link counts as an access, and so does the inspector's look. */
    static void restoreAccessTime(Descriptor source, Stat stat) throws Errno {
        Instant accessed = stat.accessed();
        if (!source.stat().accessed().equals(accessed)) {
            try {
                source.setTimes(accessed.getEpochSecond(), accessed.getNano(), 0, Descriptor.TIME_UNCHANGED);
            } catch (Errno e) {
                // It is another user's, so no guest made it.
            }
        }
    }
}
