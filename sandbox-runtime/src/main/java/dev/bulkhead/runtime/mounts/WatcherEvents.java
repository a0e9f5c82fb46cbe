package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.guest.FileEvent;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Lets a guest's programs hear of others' changes through inotify. Its kernel raises events only for its own
 * operations, so one thread of the agent repeats each change, and here its requests succeed and do nothing.
 *
 * <p>The guest says which thread is asking. It gains nothing by lying, since nothing here touches a file.
 */
final class WatcherEvents {
    /** In one round. A watcher that is told of so many looks at everything again. */
    private static final int MAX_EVENTS = 256;

    /** Above the numbers of all nodes. */
    private static final long FIRST_ID = 1L << 61;

    private static final int DIRECT_IO_AND_KEEP_CACHE = 3;

    private final NodeTable nodes;
    private final NameOperations names;
    private final AttributeOperations attributes;
    private final Map<NodeWatches.Place, FileEvent> waiting = new LinkedHashMap<>();
    private Map<NodeWatches.Place, FileEvent> sent = Map.of();
    private NodeWatches.@Nullable Place pretended;
    private long lastId = FIRST_ID;
    private int thread;

    WatcherEvents(NodeTable nodes, NameOperations names, AttributeOperations attributes) {
        this.nodes = nodes;
        this.names = names;
        this.attributes = attributes;
    }

    void repeatedBy(int guestThread) {
        thread = guestThread;
    }

    void created(FuseNode folder, FileName name, Stat stat) {
        add(folder, name, FileEvent.Kind.CREATED, stat.mode());
    }

    /** Without a name, {@code node} is a mounted file. */
    void changed(FuseNode node, @Nullable FileName name, Stat stat) {
        FileEvent earlier = waiting.get(new NodeWatches.Place(node, name));
        if (earlier == null || earlier.kind() != FileEvent.Kind.CREATED) {
            add(node, name, FileEvent.Kind.CHANGED, stat.mode());
        }
    }

    void removed(FuseNode folder, FileName name, boolean isFolder) {
        add(folder, name, FileEvent.Kind.REMOVED, isFolder ? Stat.FOLDER : Stat.FILE);
    }

    private void add(FuseNode node, @Nullable FileName name, FileEvent.Kind kind, int mode) {
        if (waiting.size() >= MAX_EVENTS) {
            return;
        }
        try {
            List<FileName> path = new ArrayList<>(List.of(FileName.of(Long.toString(nodes.rootOf(node.share).id))));
            path.addAll(node.route());
            if (name != null) {
                path.add(name);
            }
            waiting.put(new NodeWatches.Place(node, name), new FileEvent(FileName.join(path), kind, mode));
            nodes.watches.remind();
        } catch (Errno e) {
            // Its folder has gone too, and that is told.
        }
    }

    List<FileEvent> take() {
        sent = new LinkedHashMap<>(waiting);
        waiting.clear();
        return List.copyOf(sent.values());
    }

    /** Empty for a request that is to be served as usual. */
    Optional<FuseReply> serve(FuseRequest request) throws IOException {
        long id = request.nodeId();
        if (thread == 0 || request.process() != thread || id == NodeTable.TOP) {
            return Optional.empty();
        }
        FileEvent last = pretended == null ? null : sent.get(pretended);
        if (id == lastId && last != null) {
            return Optional.of(new FuseReply().attributes(standIn(last), 0));
        }
        FuseNode node = nodes.get(id);
        return switch (request.opcode()) {
            case Opcode.LOOKUP -> lookUp(node, request.nextName());
            case Opcode.MKNOD, Opcode.MKDIR, Opcode.SYMLINK -> {
                request.skip(request.opcode() == Opcode.MKNOD ? 16 : request.opcode() == Opcode.MKDIR ? 8 : 0);
                FileName name = request.nextName();
                requirePretended(node, name);
                try (OpenPath folder = node.locate()) {
                    // To the kernel, a new file without a node is an error of input and output.
                    NameOperations.requireVisible(folder, name);
                }
                yield Optional.of(names.lookUp(node, name));
            }
            case Opcode.UNLINK, Opcode.RMDIR -> {
                requirePretended(node, request.nextName());
                yield Optional.of(new FuseReply());
            }
            case Opcode.SETATTR -> Optional.of(attributes.get(node));
            case Opcode.OPEN -> Optional.of(new FuseReply().longs(0).ints(DIRECT_IO_AND_KEEP_CACHE, 0));
            default -> Optional.empty();
        };
    }

    /** To be made, a name must seem to be missing, and to be removed it must seem to be there. */
    private Optional<FuseReply> lookUp(FuseNode folder, FileName name) {
        NodeWatches.Place place = new NodeWatches.Place(folder, name);
        FileEvent event = sent.get(place);
        if (event == null || event.kind() == FileEvent.Kind.CHANGED || folder.children.containsKey(name)) {
            return Optional.empty();
        }
        pretended = place;
        lastId++;
        return Optional.of(
                event.kind() == FileEvent.Kind.CREATED
                        ? new FuseReply().noEntry(0)
                        : new FuseReply().entry(lastId, standIn(event), 0));
    }

    private void requirePretended(FuseNode folder, FileName name) throws Errno {
        NodeWatches.Place place = new NodeWatches.Place(folder, name);
        if (!place.equals(pretended)) {
            throw new Errno(Errno.EBUSY);
        }
        sent.remove(place);
        pretended = null;
    }

    private Stat standIn(FileEvent removed) {
        return Stat.madeUp(lastId, removed.mode() | 0700, 0, Instant.EPOCH);
    }
}
