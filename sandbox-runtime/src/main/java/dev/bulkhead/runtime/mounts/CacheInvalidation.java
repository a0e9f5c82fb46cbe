package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Compares all that a guest still trusts with the host's files, and writes notices for what differs.
 * This lets the guest cache freely and yet see others' changes in its next call. A look at a file costs
 * the host about a hundredth of what asking for it costs the guest.
 */
final class CacheInvalidation {
    private static final int STALE_NODE = 2;
    private static final int STALE_NAME = 3;
    private static final int BATCH = 60 * 1024;

    private final NodeTable nodes;
    private final RefusalNotes notes;
    private final long now = NodeTable.now();
    private final List<byte[]> batches = new ArrayList<>();
    private final ByteArrayOutputStream batch = new ByteArrayOutputStream();

    private CacheInvalidation(NodeTable nodes, RefusalNotes notes) {
        this.notes = notes;
        this.nodes = nodes;
    }

    static List<byte[]> of(NodeTable nodes, RefusalNotes notes) {
        CacheInvalidation refresh = new CacheInvalidation(nodes, notes);
        nodes.roots().forEach(refresh::checkRoot);
        refresh.endBatch();
        return refresh.batches;
    }

    private void checkRoot(FuseNode root) {
        try {
            if (root.share.guard().isPresent()) {
                renew(root, root.share.guard().get().root());
            }
        } catch (IOException e) {
            // The guest keeps the folder that it had.
        }
        try (OpenPath place = root.locate()) {
            check(root, place.stat());
            checkFolder(root, place);
        } catch (Errno e) {
            // The guest meets the error when it next asks.
        }
    }

    /** An editor saves a mounted file by replacing it, and an owner may replace a mounted folder. */
    private void renew(FuseNode root, HostRoot host) throws IOException {
        host.renew()
                .ifPresent(problem -> notes.add(root.share.at() + " is still what was first mounted there, since "
                        + host.given() + " " + problem));
        Descriptor old = Objects.requireNonNull(root.root);
        try (Descriptor current = host.descriptor()) {
            if (!current.stat().identity().equals(old.stat().identity())) {
                root.root = root.share.openRoot();
                old.close();
            }
        }
    }

    private void checkFolder(FuseNode folder, OpenPath place) {
        for (Map.Entry<FileName, Long> missing : List.copyOf(folder.absent.entrySet())) {
            FileName name = missing.getKey();
            if (missing.getValue() < now) {
                nodes.forgetAbsence(folder, name);
            } else if (find(place, name).isPresent() && !place.hides(name)) {
                nodes.forgetAbsence(folder, name);
                staleName(folder, name);
            }
        }
        for (Map.Entry<FileName, FuseNode> child : List.copyOf(folder.children.entrySet())) {
            if (child.getValue().trustedUntil >= now) {
                checkChild(folder, place, child.getKey(), child.getValue());
            }
        }
    }

    private void checkChild(FuseNode folder, OpenPath place, FileName name, FuseNode child) {
        Optional<Stat> stat;
        try {
            stat = place.descriptor()
                    .find(name)
                    .filter(found -> found.identity().equals(child.identity));
        } catch (Errno e) {
            if (e.number() == Errno.EACCES) {
                return; // a locked folder still holds its files, which programs may have open
            }
            stat = Optional.empty();
        }
        if (stat.isEmpty()) {
            nodes.unlink(folder, name);
            staleName(folder, name);
            return;
        }
        check(child, stat.get());
        if (stat.get().isFolder() && place.route().size() < FuseNode.MAX_DEPTH) {
            try (OpenPath inside = place.child(name)) {
                checkFolder(child, inside);
            } catch (Errno e) {
                staleName(folder, name);
            }
        }
    }

    private void check(FuseNode node, Stat stat) {
        FuseNode.Stamp stamp = FuseNode.Stamp.of(stat);
        if (stamp == null || !stamp.equals(node.told)) {
            node.told = stamp;
            add(new FuseReply().longs(node.id, 0, 0).finish(0, STALE_NODE));
        }
    }

    private static Optional<Stat> find(OpenPath folder, FileName name) {
        try {
            return folder.descriptor().find(name);
        } catch (Errno e) {
            return Optional.empty();
        }
    }

    private void staleName(FuseNode folder, FileName name) {
        byte[] bytes = name.bytes();
        add(new FuseReply(17 + bytes.length)
                .longs(folder.id)
                .ints(bytes.length, 0)
                .bytes(bytes)
                .zeros(1)
                .finish(0, STALE_NAME));
    }

    private void add(byte[] notice) {
        batch.writeBytes(notice);
        if (batch.size() > BATCH) {
            endBatch();
        }
    }

    private void endBatch() {
        if (batch.size() > 0) {
            batches.add(batch.toByteArray());
            batch.reset();
        }
    }
}
