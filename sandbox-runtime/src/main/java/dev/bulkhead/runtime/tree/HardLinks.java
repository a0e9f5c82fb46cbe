package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Finds again the copies of files that have several names. Each gets one more name in a temporary folder, since a
 * package store has more such files than a process may hold open, and a copy's own folder may have been locked since.
 */
final class HardLinks implements AutoCloseable {
    private final Descriptor parent;
    private final FileName name;
    private final Map<Stat.Identity, FileName> copies = new HashMap<>();
    private @Nullable Descriptor folder;

    /** The temporary folder is made in {@code parent}, once it is needed. */
    HardLinks(Descriptor parent) throws Errno {
        this.parent = parent;
        name = FileName.of(".bulkhead-links-" + UUID.randomUUID());
    }

    void copied(Stat source, Descriptor copy) throws Errno {
        if (source.isFolder() || source.links() < 2) {
            return;
        }
        if (folder == null) {
            parent.makeFolder(name, 0700);
            folder = parent.folder(name);
        }
        FileName number = FileName.of(Integer.toString(copies.size()));
        try {
            folder.addName(number, copy);
            copies.put(source.identity(), number);
        } catch (Errno e) {
            // On a file system without hard links, each name becomes a copy.
            if (e.number() != Errno.EPERM) {
                throw e;
            }
        }
    }

    boolean hasCopyOf(Stat source) {
        return copies.containsKey(source.identity());
    }

    /** Gives the copy of {@code source} another name. Returns false if there is no copy yet. */
    boolean addName(Stat source, Descriptor place, FileName newName) throws Errno {
        FileName number = copies.get(source.identity());
        if (number == null || folder == null) {
            return false;
        }
        try (Descriptor copy = folder.child(number)) {
            place.addName(newName, copy);
        }
        return true;
    }

    @Override
    public void close() throws Errno {
        if (folder != null) {
            try (Descriptor numbered = folder) {
                for (FileName number : copies.values()) {
                    numbered.remove(number, false);
                }
            }
            parent.remove(name, true);
        }
    }
}
