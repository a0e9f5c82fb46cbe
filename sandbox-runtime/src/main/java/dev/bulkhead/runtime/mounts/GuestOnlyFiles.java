package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * The sockets and FIFOs that a guest makes in a mount. Its kernel needs only a name for each, so they exist here alone:
 * no program on the host can hang on one, and they end with their VM.
 */
final class GuestOnlyFiles {
    private static final int MAX_FILES = 256;
    private static final int SET_MODE = 1;

    private record Place(Share share, List<FileName> route) {
        boolean isBelow(Place folder) {
            return share.equals(folder.share)
                    && route.size() > folder.route.size()
                    && route.subList(0, folder.route.size()).equals(folder.route);
        }
    }

    private final NodeTable nodes;
    private final Map<Place, Long> names = new LinkedHashMap<>();
    private final Map<Long, Integer> modes = new HashMap<>();

    GuestOnlyFiles(NodeTable nodes) {
        this.nodes = nodes;
    }

    /** Empty for a request that is to be served as usual. */
    Optional<FuseReply> serve(FuseRequest request) throws IOException {
        long id = request.nodeId();
        if ((names.isEmpty() && request.opcode() != Opcode.MKNOD) || id == NodeTable.TOP) {
            return Optional.empty();
        }
        if (modes.containsKey(id)) {
            return onFile(id, request);
        }
        return switch (request.opcode()) {
            case Opcode.MKNOD -> make(nodes.get(id), request);
            case Opcode.LOOKUP ->
                Optional.ofNullable(names.get(place(id, request))).map(this::entry);
            case Opcode.UNLINK -> remove(place(id, request)) ? Optional.of(new FuseReply()) : Optional.empty();
            case Opcode.RMDIR -> {
                Place folder = place(id, request);
                if (names.keySet().stream().anyMatch(file -> file.isBelow(folder))) {
                    throw new Errno(Errno.ENOTEMPTY);
                }
                yield Optional.empty();
            }
            case Opcode.RENAME, Opcode.RENAME2 -> {
                Move move = move(request);
                if (!names.containsKey(move.from())) {
                    yield Optional.empty();
                }
                requireFree(nodes.get(move.newFolder()), move.to());
                moved(move);
                yield Optional.of(new FuseReply());
            }
            default -> Optional.empty();
        };
    }

    private Optional<FuseReply> onFile(long id, FuseRequest request) throws Errno {
        if (request.opcode() == Opcode.SETATTR) {
            ByteBuffer wanted = request.take(88);
            if ((wanted.getInt(0) & SET_MODE) != 0) {
                modes.put(id, stat(id).type() | (wanted.getInt(68) & NameOperations.MODE_MASK));
            }
        } else if (request.opcode() != Opcode.GETATTR) {
            throw new Errno(Errno.EINVAL);
        }
        return Optional.of(new FuseReply().attributes(stat(id), NodeTable.TRUST_SECONDS));
    }

    private Optional<FuseReply> make(FuseNode folder, FuseRequest request) throws IOException {
        int mode = request.nextInt() & (Stat.TYPE_MASK | NameOperations.MODE_MASK);
        int type = mode & Stat.TYPE_MASK;
        if (folder.share.guard().isEmpty() || (type != Stat.FIFO && type != Stat.SOCKET)) {
            return Optional.empty();
        }
        request.skip(12);
        Place place = place(folder.id, request);
        if (names.containsKey(place)) {
            throw new Errno(Errno.EEXIST);
        }
        requireFree(folder, place);
        if (names.size() >= MAX_FILES) {
            throw new FileRefusal(
                    Errno.ENOSPC,
                    "A VM's mounts hold at most " + MAX_FILES + " sockets and FIFOs. Put more in $TMPDIR.");
        }
        long id = nodes.nextId();
        names.put(place, id);
        modes.put(id, mode);
        return Optional.of(entry(id));
    }

    private static void requireFree(FuseNode parent, Place place) throws IOException {
        FileName name = place.route().get(place.route().size() - 1);
        parent.share.requireWritable();
        try (OpenPath folder = parent.locate()) {
            parent.share.guard().orElseThrow(() -> new Errno(Errno.EXDEV)).checkCreate(folder, name, Stat.FIFO);
            if (folder.path().find(name).isPresent()) {
                throw new Errno(Errno.EEXIST);
            }
        }
    }

    private boolean remove(Place place) {
        return modes.remove(names.remove(place)) != null;
    }

    private record Move(Place from, long newFolder, Place to) {}

    private Move move(FuseRequest request) throws Errno {
        long newFolder = request.nextLong();
        request.skip(request.opcode() == Opcode.RENAME2 ? 8 : 0);
        return new Move(place(request.nodeId(), request), newFolder, place(newFolder, request));
    }

    /** A file or folder on the host has been renamed. */
    void renamed(FuseRequest request) throws Errno {
        if (!names.isEmpty()) {
            moved(move(request));
        }
    }

    private void moved(Move move) {
        if (move.from().equals(move.to())) {
            return;
        }
        remove(move.to());
        for (Place old : List.copyOf(names.keySet())) {
            if (old.equals(move.from()) || old.isBelow(move.from())) {
                List<FileName> route = new ArrayList<>(move.to().route());
                route.addAll(old.route()
                        .subList(move.from().route().size(), old.route().size()));
                names.put(new Place(move.to().share(), route), Objects.requireNonNull(names.remove(old)));
            }
        }
    }

    List<Descriptor.Entry> in(OpenPath folder) {
        Place here = new Place(folder.share(), folder.route());
        List<Descriptor.Entry> entries = new ArrayList<>();
        names.forEach((place, id) -> {
            if (place.isBelow(here) && place.route().size() == here.route().size() + 1) {
                entries.add(new Descriptor.Entry(place.route().get(here.route().size()), id, stat(id).type()));
            }
        });
        return entries;
    }

    private Place place(long folder, FuseRequest request) throws Errno {
        FuseNode node = nodes.get(folder);
        List<FileName> route = new ArrayList<>(node.route());
        route.add(request.nextName());
        return new Place(node.share, route);
    }

    private FuseReply entry(long id) {
        return new FuseReply().entry(id, stat(id), NodeTable.TRUST_SECONDS);
    }

    private Stat stat(long id) {
        return Stat.madeUp(id, Objects.requireNonNull(modes.get(id)), 0, Instant.EPOCH);
    }

    List<StoredTables.StoredGuestFile> save() throws Errno {
        List<StoredTables.StoredGuestFile> saved = new ArrayList<>();
        for (Map.Entry<Place, Long> each : names.entrySet()) {
            saved.add(new StoredTables.StoredGuestFile(
                    each.getValue(),
                    nodes.rootOf(each.getKey().share()).id,
                    FileName.join(each.getKey().route()),
                    stat(each.getValue()).mode()));
        }
        return saved;
    }

    void load(List<StoredTables.StoredGuestFile> saved, Map<Long, FuseNode> loaded) throws Errno {
        for (StoredTables.StoredGuestFile each : saved) {
            FuseNode root = loaded.get(each.root());
            if (root != null) {
                names.put(new Place(root.share, FileName.split(each.route())), each.id());
                modes.put(each.id(), each.mode());
            }
        }
    }
}
