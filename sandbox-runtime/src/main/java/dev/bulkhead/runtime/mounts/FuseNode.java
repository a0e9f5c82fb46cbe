package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
        private static final long TICK_MILLIS = 20;

        /** Null for a file so fresh that a further change could get the same times. */
        static @Nullable Stamp of(Stat stat) {
            long age = System.currentTimeMillis() - stat.changed().toEpochMilli();
            return Math.abs(age) < TICK_MILLIS ? null : new Stamp(stat.size(), stat.modified(), stat.changed());
        }
    }

    final long id;
    final Share share;
    final Stat.Identity identity;
    final List<Link> links = new ArrayList<>(1);
    final List<FileHandle> handles = new ArrayList<>(0);
    final Map<FileName, FuseNode> children = new HashMap<>();

    /** Names that the guest remembers as missing from this folder, and until when. */
    final Map<FileName, Long> absent = new HashMap<>();

    /** Set on a share's root alone. */
    @Nullable
    Descriptor root;

    long lookups;

    /** The version whose attributes the guest was last told. */
    @Nullable
    Stamp told;

    /** The version whose content the guest may hold. */
    @Nullable
    Stamp cached;

    /** Until when the guest trusts what it knows of this node or of any below it. */
    long trustedUntil;

    FuseNode(long id, Share share, Stat.Identity identity) {
        this.id = id;
        this.share = share;
        this.identity = identity;
    }

    /**
     * Finds this node on the host. ESTALE, when its names now lead elsewhere, makes the guest's kernel
     * look the path up again.
     */
    OpenPath locate() throws Errno {
        if (root != null) {
            return new OpenPath(share, List.of(), root.duplicate());
        }
        for (Link link : links) {
            try {
                OpenPath place = follow(link);
                if (place.stat().identity().equals(identity)) {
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
        Descriptor top = climb(last.parent(), route);
        List<FileName> names = List.copyOf(route);
        return new OpenPath(share, names, top.below(names));
    }

    /** Puts the names above a node before {@code route}, and returns the root that they start from. */
    private static Descriptor climb(FuseNode from, Deque<FileName> route) throws Errno {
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

    void trustUntil(long time) {
        FuseNode node = this;
        for (int depth = 0; depth <= MAX_DEPTH && node != null; depth++) {
            node.trustedUntil = Math.max(node.trustedUntil, time);
            node = node.links.isEmpty() ? null : node.links.get(0).parent();
        }
    }
}
