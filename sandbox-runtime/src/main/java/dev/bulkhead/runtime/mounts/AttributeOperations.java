package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.guest.FuseServer;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;

/** The requests that read and set what is known about a file or a share. */
final class AttributeOperations {
    private static final int SET_MODE = 1;
    private static final int SET_SIZE = 8;
    private static final int SET_ACCESSED = 16;
    private static final int SET_MODIFIED = 32;
    private static final int ACCESSED_NOW = 128;
    private static final int MODIFIED_NOW = 256;
    private static final int BLOCK = 4096;

    private final NodeTable nodes;
    private final IndexViews views;

    AttributeOperations(NodeTable nodes, IndexViews views) {
        this.views = views;
        this.nodes = nodes;
    }

    FuseReply get(FuseNode node) throws IOException {
        return reply(node, statOf(node));
    }

    private static Stat statOf(FuseNode node) throws Errno {
        // An open file may have lost its last name. A mounted file is whichever has the name now.
        if (!node.handles.isEmpty() && node.root == null) {
            node.handles.get(0).followCopy();
            return node.handles.get(0).descriptor.stat();
        }
        try (OpenPath place = node.locate()) {
            return place.stat();
        }
    }

    /**
     * The answer to the next request for a node's attributes, which the guest's relay can then give by itself. An empty
     * one takes back an earlier hint. Only a watched node gets one, since a hint has no age.
     */
    byte[] hint(FuseNode node) {
        FuseReply reply = new FuseReply();
        try {
            Stat stat = node.links.isEmpty() && node.root == null ? null : statOf(node);
            if (stat != null && node.isWatched(stat) && !IndexViews.isIndex(node)) {
                reply.attributes(node, stat);
            }
        } catch (Errno e) {
            // The guest meets the error when it asks.
        }
        return reply.finish(node.id, FuseServer.HINT);
    }

    /** A change of owner is accepted and has no effect, since archives and installers insist on one. */
    FuseReply set(FuseNode node, FuseRequest request) throws IOException {
        ByteBuffer wanted = request.take(88);
        int fields = wanted.getInt(0);
        long size = wanted.getLong(16);
        if ((fields & SET_SIZE) != 0 && size < 0) {
            throw new Errno(Errno.EINVAL);
        }
        Optional<FileHandle> writer =
                node.handles.stream().filter(handle -> handle.writable).findFirst();
        if (writer.isPresent()) {
            Descriptor file = writer.get().descriptor;
            if ((fields & SET_SIZE) != 0) {
                OpenFiles.resize(node.share, file, size);
            }
            return reply(node, setModeAndTimes(file, wanted));
        }
        try (OpenPath place = node.locate()) {
            OpenFiles.requireChangeable(place);
            if ((fields & SET_SIZE) != 0) {
                if (!place.stat().isFile()) {
                    throw new Errno(Errno.EINVAL);
                }
                try (Descriptor file = OpenFiles.openContent(place.path().writable(size > 0), true, false)) {
                    OpenFiles.resize(node.share, file, size);
                }
            }
            if ((fields & (SET_MODE | SET_ACCESSED | SET_MODIFIED)) != 0) {
                setModeAndTimes(place.path().writable(), wanted);
            }
            return reply(node, place.stat());
        }
    }

    private static Stat setModeAndTimes(Descriptor file, ByteBuffer wanted) throws Errno {
        int fields = wanted.getInt(0);
        if ((fields & SET_MODE) != 0 && file.stat().type() != Stat.LINK) {
            file.setMode(wanted.getInt(68) & NameOperations.MODE_MASK);
        }
        if ((fields & (SET_ACCESSED | SET_MODIFIED)) != 0) {
            file.setTimes(
                    wanted.getLong(32),
                    nanoseconds(fields, SET_ACCESSED, ACCESSED_NOW, wanted.getInt(56)),
                    wanted.getLong(40),
                    nanoseconds(fields, SET_MODIFIED, MODIFIED_NOW, wanted.getInt(60)));
        }
        return file.stat();
    }

    private static long nanoseconds(int fields, int set, int now, int given) {
        return (fields & set) == 0 ? Descriptor.TIME_UNCHANGED : (fields & now) != 0 ? Descriptor.TIME_NOW : given;
    }

    private FuseReply reply(FuseNode node, Stat stat) throws IOException {
        nodes.told(node, stat);
        return new FuseReply().attributes(node, views.shown(node, stat));
    }

    FuseReply readLink(FuseNode node) throws IOException {
        try (OpenPath place = node.locate()) {
            byte[] target = place.descriptor().linkTarget();
            return new FuseReply(target.length).bytes(target);
        }
    }

    /** Shows the policy's limits as the file system's size, or what the host has left if that is less. */
    FuseReply measure(FuseNode node) throws IOException {
        Share share = node.share;
        long total = share.limits().disk().bytes();
        long free;
        try (OpenPath place = node.locate()) {
            free = Math.max(
                    0,
                    Math.min(
                            total - share.diskUsage().bytes(),
                            place.descriptor().space().free()));
        }
        long files = share.limits().files();
        return space(total, free, files, Math.max(0, files - share.diskUsage().files()));
    }

    static FuseReply space(long total, long free, long files, long freeFiles) {
        return new FuseReply()
                .longs(total / BLOCK, free / BLOCK, free / BLOCK, files, freeFiles)
                .ints(BLOCK, 255, BLOCK)
                .zeros(28);
    }
}
