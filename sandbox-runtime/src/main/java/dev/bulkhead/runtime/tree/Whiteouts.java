package dev.bulkhead.runtime.tree;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.Stat;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The marks by which an upper layer removes a name of a lower one. Each is a link with a reserved target, since any user
 * can make one on any file system, and every backup tool keeps it.
 */
public final class Whiteouts {
    private static final byte[] TARGET = "/.bulkhead/removed/5c0f7d1e-whiteout".getBytes(US_ASCII);

    private Whiteouts() {}

    /** No guest may make a link with this target. */
    public static boolean isReserved(byte[] target) {
        return Arrays.equals(target, TARGET);
    }

    static void make(Descriptor folder, FileName name) throws Errno {
        folder.makeLink(name, TARGET);
    }

    public static boolean is(Descriptor folder, FileName name, Stat stat) throws Errno {
        if (stat.type() != Stat.LINK || stat.size() != TARGET.length) {
            return false;
        }
        try (Descriptor link = folder.child(name)) {
            return isReserved(link.linkTarget());
        }
    }

    /** Makes an upper folder show nothing of the lower folders that it is about to lie over. */
    static void cover(Descriptor upper, TreePath lower) throws Errno {
        Stat before = upper.stat();
        try (OwnerAccess unused = OwnerAccess.toChange(upper)) {
            for (Descriptor.Entry entry : lower.list(Integer.MAX_VALUE)) {
                if (upper.find(entry.name()).isEmpty()) {
                    make(upper, entry.name());
                }
            }
            for (Descriptor.Entry entry : upper.list(Integer.MAX_VALUE)) {
                if (upper.stat(entry.name()).isFolder()) {
                    try (Descriptor inside = upper.folder(entry.name());
                            TreePath below = lower.lowerFolders(entry.name())) {
                        if (below != null) {
                            cover(inside, below);
                        }
                    }
                }
            }
        }
        upper.setTimesFrom(before);
    }

    /** Removes those in and below an upper folder that have nothing under them. */
    public static void prune(Descriptor upper, @Nullable TreePath lower) throws Errno {
        Stat before = upper.stat();
        try (OwnerAccess unused = OwnerAccess.toChange(upper)) {
            for (Descriptor.Entry entry : upper.list(Integer.MAX_VALUE)) {
                FileName name = entry.name();
                Stat stat = entry.type() == Stat.FILE ? null : upper.stat(name);
                if (stat != null && stat.isFolder()) {
                    try (Descriptor inside = upper.folder(name);
                            TreePath below = lower == null ? null : lower.lowerFolders(name)) {
                        prune(inside, below);
                    }
                } else if (stat != null
                        && is(upper, name, stat)
                        && (lower == null || lower.find(name).isEmpty())) {
                    upper.remove(name, false);
                }
            }
        }
        upper.setTimesFrom(before);
    }
}
