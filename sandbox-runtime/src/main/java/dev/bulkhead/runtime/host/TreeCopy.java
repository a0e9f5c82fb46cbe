package dev.bulkhead.runtime.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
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
                copyContent(from, stat, to, shownAs, 0, links);
            }
            keepAttributes(from, stat, to);
        }
    }

    /** Copies a file or a folder into a folder. Files of the same name are replaced, and folders merged. */
    public void copy(Descriptor source, Descriptor targetFolder, FileName name, String shownAs) throws IOException {
        try (HardLinks links = new HardLinks(targetFolder)) {
            copy(source, targetFolder, name, shownAs, 0, links);
        }
    }

    private void copy(Descriptor source, Descriptor folder, FileName name, String path, int depth, HardLinks links)
            throws IOException {
        Stat stat = source.stat();
        Optional<Stat> existing = folder.find(name);
        if (existing.isPresent() && !(existing.get().isFolder() && stat.isFolder())) {
            folder.remove(name, false);
        }
        if (links.addName(stat, folder, name)) {
            return;
        }
        if (stat.type() == Stat.LINK) {
            folder.makeLink(name, source.linkTarget());
        } else if (!stat.isFolder()) {
            folder.makeNode(name, stat.type() | 0600);
        } else if (folder.find(name).isEmpty()) {
            folder.makeFolder(name, 0700);
        }
        try (Descriptor target = folder.child(name)) {
            if (target.stat().type() != stat.type()) {
                throw new IOException(path + " changed while it was being copied");
            }
            copyContent(source, stat, target, path, depth, links);
            keepAttributes(source, stat, target);
            links.copied(stat, target);
        }
    }

    private void copyContent(Descriptor source, Stat stat, Descriptor target, String path, int depth, HardLinks links)
            throws IOException {
        try (OwnerAccess unused = OwnerAccess.toRead(source)) {
            if (stat.isFile()) {
                inspector.inspect(path, source.path());
                try (Descriptor from = source.openUnnoticed();
                        Descriptor to = target.open(Descriptor.WRITE)) {
                    SparseFiles.copy(from, to);
                }
            } else if (stat.isFolder() && depth > MAX_DEPTH) {
                throw new IOException("a folder lies more than " + MAX_DEPTH + " levels deep");
            } else if (stat.isFolder()) {
                for (Descriptor.Entry entry : source.list(Integer.MAX_VALUE)) {
                    try (Descriptor child = source.child(entry.name())) {
                        copy(child, target, entry.name(), path + "/" + entry.name(), depth + 1, links);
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
