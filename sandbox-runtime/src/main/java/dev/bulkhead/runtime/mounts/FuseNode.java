package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.FileTree;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A file that the guest's kernel knows by number. It is kept as names, not as an open descriptor, and
 * is reached afresh from its share's root for each request.
 */
final class FuseNode {
    static final int MAX_DEPTH = 256;

    /** One of a node's names. */
    record Link(FuseNode parent, FileName name) {}

    /** Changes whenever a file does. */
    record Stamp(long size, Instant modified, Instant changed) {
        static final long TICK_MILLIS = 20;

        /** Null for a file so fresh that a further change could get the same times. */
        static @Nullable Stamp of(Stat stat) {
            long age = System.currentTimeMillis() - stat.changed().toEpochMilli();
            return Math.abs(age) < TICK_MILLIS ? null : new Stamp(stat.size(), stat.modified(), stat.changed());
        }
    }

    final long id;
    final Share share;
    Stat.Identity identity;
    final List<Link> links = new ArrayList<>(1);
    final List<FileHandle> handles = new ArrayList<>(0);
    final Map<FileName, FuseNode> children = new HashMap<>();

    /** Names that the guest remembers as missing from this folder. */
    final Set<FileName> absent = new HashSet<>(0);

    /** Set on a share's root alone. */
    @Nullable
    FileTree root;

    long lookups;

    /** The version whose attributes the guest was last told. */
    @Nullable
    Stamp told;

    /** The version whose content the guest may hold. */
    @Nullable
    Stamp cached;

    /** Until when the guest trusts what it knows of this node. */
    long trustedUntil;

    /** Whether the host's kernel tells of every change to this folder's entries. */
    boolean watched;

    /** Whether the guest itself may have changed it since {@link #told}. */
    boolean changedByGuest;

    /** Its number in the guest, which stays while it is open: SQLite takes another for a sign that its file was moved. */
    long inode;

    FuseNode(long id, Share share, Stat.Identity identity) {
        this.id = id;
        this.share = share;
        this.identity = identity;
    }

    /** Whether this is the node of that file. In a layered tree a copy takes a file's place, and a folder is its name. */
    boolean is(Stat stat) {
        if (identity.equals(stat.identity())) {
            return true;
        }
        boolean same = stat.type() == identity.type()
                && share.overlay()
                        .filter(overlay ->
                                stat.isFolder() || overlay.copyOf(identity).equals(Optional.of(stat.identity())))
                        .isPresent();
        if (same) {
            identity = stat.identity();
        }
        return same;
    }

    /** Whether every change to it raises a notice. One to a file with several names may come by any of them. */
    boolean isWatched(Stat stat) {
        for (Link link : links) {
            if (!link.parent().watched) {
                return false;
            }
        }
        return stat.isFolder()
                ? watched && (root != null || !links.isEmpty())
                : !links.isEmpty() && stat.links() == links.size();
    }

    int trustSeconds(Stat stat) {
        return isWatched(stat) ? NodeTable.WATCHED_TRUST_SECONDS : NodeTable.TRUST_SECONDS;
    }

    /**
     * Finds this node on the host. ESTALE, when its names now lead elsewhere, makes the guest's kernel
     * look the path up again.
     */
    OpenPath locate() throws Errno {
        if (root != null) {
            return new OpenPath(share, root.root());
        }
        for (Link link : links) {
            try {
                OpenPath place = follow(link);
                if (is(place.stat())) {
                    return place;
                }
                place.close();
            } catch (Errno e) {
                if (e.number() != Errno.ENOENT && e.number() != Errno.ENOTDIR) {
                    throw e;
                }
            }
        }
        throw new Errno(Errno.ESTALE);
    }

    /** The names by which the guest knows this node, below its share's root. */
    List<FileName> route() throws Errno {
        Deque<FileName> route = new ArrayDeque<>();
        try {
            climb(this, route);
        } catch (Errno e) {
            throw new Errno(Errno.ESTALE);
        }
        return List.copyOf(route);
    }

    private OpenPath follow(Link last) throws Errno {
        Deque<FileName> route = new ArrayDeque<>(List.of(last.name()));
        FileTree top = climb(last.parent(), route);
        return new OpenPath(share, top.root().below(List.copyOf(route)));
    }

    /** Puts the names above a node before {@code route}, and returns the root that they start from. */
    private static FileTree climb(FuseNode from, Deque<FileName> route) throws Errno {
        FuseNode top = from;
        while (top.root == null) {
            if (top.links.isEmpty()) {
                throw new Errno(Errno.ENOENT);
            }
            if (route.size() == MAX_DEPTH) {
                throw new Errno(Errno.ENAMETOOLONG);
            }
            route.push(top.links.get(0).name());
            top = top.links.get(0).parent();
        }
        return top.root;
    }
}
