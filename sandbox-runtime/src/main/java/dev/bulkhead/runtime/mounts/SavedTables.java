package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.mounts.StoredTables.StoredEntry;
import dev.bulkhead.runtime.mounts.StoredTables.StoredHandle;
import dev.bulkhead.runtime.mounts.StoredTables.StoredName;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A paused VM's node and handle tables. They are loaded under the policy of that day: what it hides is
 * not found again, and what it makes read-only is opened for reading alone.
 */
final class SavedTables {
    private static final int FORMAT = 1;
    private static final String FILE = "files.json";

    private final NodeTable nodes;
    private final OpenFiles openFiles;
    private final GitCheckouts checkouts;
    private final GuestOnlyFiles guestOnly;
    private final Path folder;
    private final Map<Long, FuseNode> loaded = new HashMap<>();
    private final Set<Long> named = new HashSet<>();
    private final Deque<Map.Entry<FuseNode, Integer>> unlocked = new ArrayDeque<>();

    SavedTables(NodeTable nodes, OpenFiles openFiles, GitCheckouts checkouts, GuestOnlyFiles guestOnly, Path folder) {
        this.guestOnly = guestOnly;
        this.checkouts = checkouts;
        this.nodes = nodes;
        this.openFiles = openFiles;
        this.folder = folder;
    }

    void save(Instant upToDate) throws IOException {
        Map<String, Long> roots = new LinkedHashMap<>();
        List<StoredName> names = new ArrayList<>();
        for (FuseNode root : nodes.roots()) {
            roots.put(key(root.share), root.id);
            saveNames(root, names, 0);
        }
        List<StoredHandle> handles = new ArrayList<>();
        for (Map.Entry<Long, FileHandle> entry : openFiles.all().entrySet()) {
            handles.add(saveHandle(entry.getKey(), entry.getValue()));
        }
        List<byte[]> notices = nodes.notices.take();
        nodes.notices.putBack(notices);
        StoredTables tables = new StoredTables(
                nodes.lastId(),
                openFiles.lastId(),
                roots,
                names,
                handles,
                OptionalLong.of(checkouts.lastId()),
                checkouts.save(),
                Optional.of(upToDate),
                notices,
                guestOnly.save());
        StoredJson.write(folder.resolve(FILE), FORMAT, tables);
    }

    private StoredHandle saveHandle(long id, FileHandle handle) throws IOException {
        // The guest's place in a listing is an index into it, and the folder may have changed since.
        List<StoredEntry> listing = handle.listing.stream()
                .map(each -> new StoredEntry(each.name().bytes(), each.inode(), each.type()))
                .toList();
        OptionalInt mode = OptionalInt.empty();
        Optional<byte[]> path = Optional.empty();
        handle.followCopy();
        Stat stat = handle.descriptor.stat();
        if (stat.isFile() && handle.isNameless()) {
            mode = OptionalInt.of(stat.mode() & NameOperations.MODE_MASK);
            saveOrphan(handle, stat);
        } else if (stat.isFile() && !named.contains(handle.node.id) && handle.node.root == null) {
            path = movedTo(handle);
        }
        OptionalLong inode = path.isPresent() ? OptionalLong.of(handle.identity.inode()) : OptionalLong.empty();
        return new StoredHandle(
                id,
                handle.node.id,
                key(handle.node.share),
                handle.writable,
                listing,
                mode,
                path,
                inode,
                OptionalLong.of(handle.node.inode));
    }

    /** The host, or another VM, has moved an open file to a name that this guest does not know. */
    private Optional<byte[]> movedTo(FileHandle handle) {
        try (OpenPath root = nodes.rootOf(handle.node.share).locate()) {
            List<FileName> path = FileName.split(handle.descriptor.realPath());
            for (Descriptor layer : root.path().parts()) {
                List<FileName> top = FileName.split(layer.realPath());
                if (path.size() > top.size() && path.subList(0, top.size()).equals(top)) {
                    return Optional.of(FileName.join(path.subList(top.size(), path.size())));
                }
            }
        } catch (Errno e) {
            // The path is too long to be had. The program gets an error when it next uses the file.
        }
        return Optional.empty();
    }

    /** A file with no name left would vanish with its descriptor. */
    private void saveOrphan(FileHandle handle, Stat stat) throws IOException {
        if (Files.exists(orphan(handle.node.id))) {
            return;
        }
        try (Descriptor place = Descriptor.of(Files.createFile(orphan(handle.node.id)));
                Descriptor to = place.open(Descriptor.WRITE);
                Descriptor from = OwnerAccess.open(handle.descriptor, Descriptor.READ)) {
            if (handle.view == null) {
                SparseFiles.copy(from, to);
            } else {
                to.write(ByteBuffer.wrap(handle.view), 0);
            }
            to.setTimesFrom(stat);
        }
    }

    /** Parents come before their children. */
    private void saveNames(FuseNode parent, List<StoredName> names, int depth) {
        long now = nodes.now();
        parent.absent.forEach(name -> names.add(new StoredName(parent.id, name.bytes(), 0, 0, 0, 0, 0)));
        parent.children.forEach((name, child) -> {
            named.add(child.id);
            names.add(new StoredName(
                    parent.id,
                    name.bytes(),
                    child.id,
                    child.lookups,
                    child.identity.type(),
                    child.identity.inode(),
                    Math.max(0, child.trustedUntil - now)));
        });
        if (depth < FuseNode.MAX_DEPTH) {
            parent.children.values().forEach(child -> saveNames(child, names, depth + 1));
        }
    }

    /** Adds the shares' roots too, under their old numbers where they are the same shares. */
    void load(List<Share> shares) throws IOException {
        StoredTables tables = StoredJson.read(folder.resolve(FILE), FORMAT, StoredTables.class);
        nodes.continueAfter(tables.lastNode());
        openFiles.continueAfter(tables.lastHandle());
        openFiles.reserve(tables.handles().size());
        nodes.reserve(tables.names().size());
        Map<String, Share> byKey = new HashMap<>();
        for (Share share : shares) {
            Long id = tables.roots().get(key(share));
            FuseNode root = nodes.addRoot(share, id != null ? id : nodes.nextId());
            nodes.watches.suspect(root, null);
            loaded.put(root.id, root);
            byKey.put(key(share), share);
        }
        try {
            loadNames(tables);
            for (StoredHandle handle : tables.handles()) {
                Share share = byKey.get(handle.root());
                if (share != null) {
                    loadHandle(share, handle);
                }
            }
        } finally {
            lockAgain();
        }
        checkouts.load(tables, loaded);
        guestOnly.load(tables.guestFiles(), loaded);
        nodes.notices.putBack(tables.notices());
    }

    /** A program keeps what it has open in a folder that it has since locked, so the way there is opened for a moment. */
    private void unlock(FuseNode node, OpenPath place) throws Errno {
        int mode = place.stat().mode() & 07777;
        if (isOwn(node.share)
                && !place.path().isLower()
                && (mode & 0100) == 0
                && !OwnerAccess.canEnter(place.descriptor())) {
            place.descriptor().setMode(mode | 0500);
            unlocked.push(Map.entry(node, mode));
        }
    }

    /** Inner folders come first, while the way to them is still open. */
    private void lockAgain() throws Errno {
        for (Map.Entry<FuseNode, Integer> each : unlocked) {
            try (OpenPath place = each.getKey().locate()) {
                place.descriptor().setMode(each.getValue());
            }
        }
    }

    /** Each folder is opened once for each run of its names. */
    private void loadNames(StoredTables tables) throws Errno {
        List<StoredName> names = tables.names();
        for (int start = 0, end = 0; start < names.size(); start = end) {
            while (end < names.size()
                    && names.get(end).parent() == names.get(start).parent()) {
                end++;
            }
            FuseNode parent = loaded.get(names.get(start).parent());
            if (parent != null) {
                try (OpenPath place = open(parent)) {
                    for (StoredName name : names.subList(start, end)) {
                        loadName(parent, place, name, tables.upToDate());
                    }
                }
            }
        }
    }

    private @Nullable OpenPath open(FuseNode parent) {
        try {
            try (OpenPath place = parent.locate()) {
                unlock(parent, place);
            }
            return parent.locate();
        } catch (Errno e) {
            return null;
        }
    }

    private void loadName(FuseNode parent, @Nullable OpenPath place, StoredName saved, Optional<Instant> upToDate)
            throws Errno {
        FileName name = FileName.of(saved.name());
        Stat stat;
        try {
            stat = place == null ? null : NameOperations.visible(place, name).orElse(null);
        } catch (Errno e) {
            stat = null;
        }
        if (saved.node() == 0) {
            nodes.missed(parent, name);
            if (stat != null) {
                nodes.watches.suspect(parent, name);
            }
            return;
        }
        boolean sameNumber = stat != null && stat.identity().inode() == saved.inode();
        if (stat == null || stat.type() != saved.type() || !(sameNumber || isOwn(parent.share))) {
            nodes.notices.staleName(parent, name);
            return;
        }
        Stat.Identity identity = stat.identity();
        FuseNode node = loaded.computeIfAbsent(saved.node(), id -> new FuseNode(id, parent.share, identity));
        node.lookups = saved.lookups();
        nodes.adopt(parent, name, node, saved.trustSeconds());
        nodes.told(node, stat);
        // A file system stamps a change with the time of its last tick.
        Instant changed = stat.changed().plusMillis(FuseNode.Stamp.TICK_MILLIS);
        // What a listing or a git index shows depends on the policy too.
        boolean filtered = parent.share.guard().isPresent() && (stat.isFolder() || IndexViews.isIndex(node));
        if (filtered
                || !sameNumber
                || !node.isWatched(stat)
                || upToDate.filter(changed::isBefore).isEmpty()) {
            nodes.notices.staleNode(node);
        }
    }

    /** The sandbox's own files may have been copied since, which gives them new numbers. */
    private static boolean isOwn(Share share) {
        return share.guard().isEmpty() || share.layers().isPresent();
    }

    private void loadHandle(Share share, StoredHandle saved) throws IOException {
        long nodeId = saved.node();
        boolean writable = saved.writable() && share.writable();
        FuseNode node = loaded.get(nodeId);
        Descriptor file;
        if (Files.exists(orphan(nodeId))) {
            try (Descriptor place = Descriptor.of(orphan(nodeId))) {
                file = OwnerAccess.open(place, Descriptor.READ_WRITE);
            }
            if (saved.mode().isPresent()) {
                file.setMode(saved.mode().getAsInt() & NameOperations.MODE_MASK);
            }
            if (node == null || node.handles.isEmpty()) {
                node = adoptNameless(nodeId, share, file.stat());
                share.diskUsage().add(file.stat().size(), 0);
            }
        } else if (node == null && saved.path().isEmpty()) {
            return;
        } else {
            try (OpenPath place =
                    node == null || saved.path().isPresent() ? locateMoved(share, saved) : node.locate()) {
                if (node == null) {
                    node = adoptNameless(nodeId, share, place.stat());
                }
                writable = writable && isChangeable(place);
                // The program opened it while its mode allowed that, or made it with a mode that does not.
                file = writable
                        ? OwnerAccess.open(place.path().writable(), Descriptor.READ_WRITE)
                        : OwnerAccess.open(place.descriptor(), Descriptor.READ);
            } catch (Errno | FileRefusal e) {
                return; // the program that holds it gets an error when it next uses it
            }
        }
        FileHandle handle = new FileHandle(node, file, file.stat().identity(), writable);
        node.inode = saved.shownInode().orElse(node.inode);
        openFiles.adopt(saved.id(), handle);
        openFiles.setListing(handle, listing(node, saved.listing()));
        openFiles.addView(handle);
    }

    private FuseNode adoptNameless(long id, Share share, Stat stat) {
        FuseNode node = new FuseNode(id, share, stat.identity());
        node.lookups = Integer.MAX_VALUE;
        nodes.adopt(node);
        loaded.put(id, node);
        return node;
    }

    private OpenPath locateMoved(Share share, StoredHandle saved) throws IOException {
        List<FileName> route = FileName.split(saved.path().orElseThrow());
        boolean same = nodes.findVisible(share, route)
                .filter(Stat::isFile)
                .filter(stat ->
                        isOwn(share) || stat.identity().inode() == saved.inode().orElse(0))
                .isPresent();
        if (!same) {
            throw new Errno(Errno.ESTALE);
        }
        try (OpenPath root = nodes.rootOf(share).locate()) {
            return new OpenPath(share, root.path().below(route));
        }
    }

    private static List<Descriptor.Entry> listing(FuseNode node, List<StoredEntry> saved) throws IOException {
        List<Descriptor.Entry> entries = new ArrayList<>();
        List<String> names = new ArrayList<>(saved.isEmpty() ? List.of() : MountGuard.names(node.route()));
        for (StoredEntry each : saved) {
            FileName name = FileName.of(each.name());
            names.add(name.toString());
            if (!node.share.hides(names)) {
                entries.add(new Descriptor.Entry(name, each.inode(), each.type()));
            }
            names.remove(names.size() - 1);
        }
        return entries;
    }

    private static boolean isChangeable(OpenPath place) {
        try {
            OpenFiles.requireChangeable(place);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private Path orphan(long nodeId) {
        return folder.resolve("unlinked-" + nodeId);
    }

    /** A volume's host path changes with its sandbox's name, so only a mount is known by it. */
    private static String key(Share share) {
        return share.at() + (share.guard().isPresent() ? " from " + share.host() : "");
    }
}
