package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreePath;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/**
 * Tells the host's git folders, whose settings and hooks run programs on the host, from those that a
 * tenant's sandboxes have made. Names are folded.
 */
final class GitFolders implements AutoCloseable {
    static final String DOT_GIT = ".git";
    static final String REASON = "part of a git folder's settings or hooks (`unprotect: [git]` on the mount allows it)";

    private static final int MAX_OWN = 256;
    private static final Set<String> MARKS = Set.of("head", "objects", "commondir");

    /** Each stays open so that no folder of the host's can be given its inode number. */
    private final Map<Stat.Identity, Descriptor> own = new LinkedHashMap<>();

    private final VmLimitShare descriptors;

    GitFolders(VmLimitShare descriptors) {
        this.descriptors = descriptors;
    }

    /** Whether a git folder's entry of this name says what git runs. */
    static boolean isControl(String name) {
        return name.startsWith("config") || name.equals("commondir") || name.equals("hooks");
    }

    /** Whether a git folder is known by an entry of this name. */
    static boolean isMark(String name) {
        return MARKS.contains(name);
    }

    static boolean looksLikeOne(TreePath folder) throws Errno {
        return has(folder, "HEAD") && (has(folder, "objects") || has(folder, "commondir"));
    }

    static boolean has(TreePath folder, String name) throws Errno {
        return folder.find(FileName.of(name)).isPresent();
    }

    boolean belongsToHost(TreePath folder, String name) throws Errno {
        return (name.equals(DOT_GIT) || looksLikeOne(folder))
                && !isOwn(folder.stat().identity());
    }

    synchronized boolean isOwn(Stat.Identity identity) {
        return own.containsKey(identity);
    }

    /** Beyond the limit, the oldest is protected like one of the host's. */
    synchronized void claim(TreePath made) throws Errno {
        Stat.Identity identity = made.stat().identity();
        if (own.containsKey(identity)) {
            return;
        }
        Descriptor kept = made.descriptor().duplicate();
        if (own.size() == MAX_OWN || !descriptors.take(1)) {
            var oldest = own.values().iterator();
            oldest.next().close();
            oldest.remove();
        }
        own.put(identity, kept);
    }

    @Override
    public synchronized void close() {
        own.values().forEach(Descriptor::close);
        own.clear();
        descriptors.close();
    }
}
