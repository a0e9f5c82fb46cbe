package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.ByteArrayOutputStream;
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
final class Refresh {
    private static final int STALE_NODE = 2;
    private static final int STALE_NAME = 3;
    private static final int BATCH = 60 * 1024;

    private final Nodes nodes;
    private final long now = Nodes.now();
    private final List<byte[]> batches = new ArrayList<>();
    private final ByteArrayOutputStream batch = new ByteArrayOutputStream();

    private Refresh(Nodes nodes) {
        this.nodes = nodes;
    }

    static List<byte[]> of(Nodes nodes) {
        Refresh refresh = new Refresh(nodes);
        nodes.roots().forEach(refresh::checkRoot);
        refresh.endBatch();
        return refresh.batches;
    }

    private void checkRoot(Node root) {
        try {
            // An editor saves a mounted file by replacing it, and a build may replace a mounted folder.
            Descriptor current = Descriptor.of(root.share.host());
            try (Descriptor unused = current.stat().type() == root.identity.type() ? swap(root, current) : current;
                    Place place = root.locate()) {
                check(root, place.stat());
                checkFolder(root, place);
            }
        } catch (Errno e) {
            // The path has gone. The guest keeps the folder that it had.
        }
    }

    private static Descriptor swap(Node root, Descriptor current) {
        Descriptor old = root.root;
        root.root = current;
        return Objects.requireNonNull(old);
    }

    private void checkFolder(Node folder, Place place) {
        for (Map.Entry<FileName, Long> missing : List.copyOf(folder.absent.entrySet())) {
            FileName name = missing.getKey();
            if (missing.getValue() < now) {
                nodes.forgetAbsence(folder, name);
            } else if (find(place, name).isPresent() && !place.hides(name)) {
                nodes.forgetAbsence(folder, name);
                staleName(folder, name);
            }
        }
        for (Map.Entry<FileName, Node> child : List.copyOf(folder.children.entrySet())) {
            if (child.getValue().trustedUntil >= now) {
                checkChild(folder, place, child.getKey(), child.getValue());
            }
        }
    }

    private void checkChild(Node folder, Place place, FileName name, Node child) {
        Optional<Stat> stat = find(place, name).filter(found -> found.identity().equals(child.identity));
        if (stat.isEmpty()) {
            nodes.unlink(folder, name);
            staleName(folder, name);
            return;
        }
        check(child, stat.get());
        if (stat.get().isFolder() && place.route().size() < Node.MAX_DEPTH) {
            try (Place inside = place.child(name)) {
                checkFolder(child, inside);
            } catch (Errno e) {
                staleName(folder, name);
            }
        }
    }

    private void check(Node node, Stat stat) {
        Node.Stamp stamp = Node.Stamp.of(stat);
        if (stamp == null || !stamp.equals(node.told)) {
            node.told = stamp;
            add(new FuseReply().longs(node.id, 0, 0).finish(0, STALE_NODE));
        }
    }

    private static Optional<Stat> find(Place folder, FileName name) {
        try {
            return folder.descriptor().find(name);
        } catch (Errno e) {
            return Optional.empty();
        }
    }

    private void staleName(Node folder, FileName name) {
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
