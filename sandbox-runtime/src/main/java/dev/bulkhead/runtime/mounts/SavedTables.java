package dev.bulkhead.runtime.mounts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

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
    private final Path folder;
    private final Map<Long, FuseNode> loaded = new HashMap<>();
    private final Set<Long> named = new HashSet<>();
    private final Deque<Map.Entry<FuseNode, Integer>> unlocked = new ArrayDeque<>();

    SavedTables(NodeTable nodes, OpenFiles openFiles, GitCheckouts checkouts, Path folder) {
        this.checkouts = checkouts;
        this.nodes = nodes;
        this.openFiles = openFiles;
        this.folder = folder;
    }

    void save() throws IOException {
        ObjectNode tables =
                StoredJson.create(FORMAT).put("lastNode", nodes.lastId()).put("lastHandle", openFiles.lastId());
        ObjectNode roots = tables.putObject("roots");
        ArrayNode names = tables.putArray("names");
        for (FuseNode root : nodes.roots()) {
            roots.put(key(root.share), root.id);
            saveNames(root, names, 0);
        }
        ArrayNode handles = tables.putArray("handles");
        for (Map.Entry<Long, FileHandle> entry : openFiles.all().entrySet()) {
            FileHandle handle = entry.getValue();
            ObjectNode saved = handles.addObject()
                    .put("id", entry.getKey())
                    .put("node", handle.node.id)
                    .put("root", key(handle.node.share))
                    .put("writable", handle.writable);
            // The guest's place in a listing is an index into it, and the folder may have changed since.
            ArrayNode listing = saved.putArray("listing");
            handle.listing.forEach(each -> listing.addArray()
                    .add(each.name().bytes())
                    .add(each.inode())
                    .add(each.type()));
            Stat stat = handle.descriptor.stat();
            if (stat.isFile() && stat.links() == 0) {
                saved.put("mode", stat.mode() & NameOperations.MODE_MASK);
                saveOrphan(handle, stat);
            } else if (stat.isFile() && !named.contains(handle.node.id) && handle.node.root == null) {
                savePath(handle, saved);
            }
        }
        checkouts.save(tables);
        StoredJson.write(folder.resolve(FILE), tables);
    }

    /** The host, or another VM, has moved an open file to a name that this guest does not know. */
    private void savePath(FileHandle handle, ObjectNode saved) {
        try (OpenPath root = nodes.rootOf(handle.node.share).locate()) {
            List<FileName> path = FileName.split(handle.descriptor.realPath());
            List<FileName> top = FileName.split(root.descriptor().realPath());
            if (path.size() > top.size() && path.subList(0, top.size()).equals(top)) {
                saved.put("path", FileName.join(path.subList(top.size(), path.size())))
                        .put("inode", handle.identity.inode());
            }
        } catch (Errno e) {
            // The path is too long to be had. The program gets an error when it next uses the file.
        }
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

    /** Parents come before their children. A name with node 0 is one that the guest remembers as missing. */
    private void saveNames(FuseNode parent, ArrayNode names, int depth) {
        parent.absent
                .keySet()
                .forEach(name ->
                        names.addArray().add(parent.id).add(name.bytes()).add(0));
        parent.children.forEach((name, child) -> {
            named.add(child.id);
            names.addArray()
                    .add(parent.id)
                    .add(name.bytes())
                    .add(child.id)
                    .add(child.lookups)
                    .add(child.identity.type())
                    .add(child.identity.inode());
            if (depth < FuseNode.MAX_DEPTH) {
                saveNames(child, names, depth + 1);
            }
        });
    }

    /** Adds the shares' roots too, under their old numbers where they are the same shares. */
    void load(List<Share> shares) throws IOException {
        JsonNode tables = StoredJson.read(folder.resolve(FILE), FORMAT);
        nodes.continueAfter(tables.path("lastNode").asLong());
        openFiles.continueAfter(tables.path("lastHandle").asLong());
        openFiles.reserve(tables.path("handles").size());
        nodes.reserve(tables.path("names").size());
        Map<String, Share> byKey = new HashMap<>();
        for (Share share : shares) {
            JsonNode id = tables.path("roots").path(key(share));
            FuseNode root = nodes.addRoot(share, id.isNumber() ? id.asLong() : nodes.nextId());
            nodes.told(root, null);
            loaded.put(root.id, root);
            byKey.put(key(share), share);
        }
        try {
            for (JsonNode name : tables.path("names")) {
                FuseNode parent = loaded.get(name.path(0).asLong());
                if (parent != null) {
                    loadName(parent, FileName.of(bytes(name.path(1))), name);
                }
            }
            for (JsonNode handle : tables.path("handles")) {
                Share share = byKey.get(handle.path("root").asText());
                if (share != null) {
                    loadHandle(share, handle);
                }
            }
        } finally {
            lockAgain();
        }
        checkouts.load(tables, loaded);
    }

    static byte[] bytes(JsonNode saved) throws IOException {
        byte[] bytes = saved.binaryValue();
        if (bytes == null) {
            throw new IOException(FILE + " is damaged");
        }
        return bytes;
    }

    /** A program keeps what it has open in a folder that it has since locked, so the way there is opened for a moment. */
    private void unlock(FuseNode node, OpenPath place) throws Errno {
        int mode = place.stat().mode() & 07777;
        if (node.share.guard().isEmpty() && (mode & 0100) == 0 && !OwnerAccess.canEnter(place.descriptor())) {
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

    private void loadName(FuseNode parent, FileName name, JsonNode saved) {
        long id = saved.path(2).asLong();
        Optional<Stat> stat;
        try (OpenPath place = parent.locate()) {
            unlock(parent, place);
            stat = id == 0 ? Optional.empty() : NameOperations.visible(place, name);
        } catch (Errno e) {
            stat = Optional.empty();
        }
        // A volume may have been copied since, which gives its files new numbers, but nothing else writes to it.
        boolean same = stat.isPresent()
                && stat.get().type() == saved.path(4).asInt()
                && (parent.share.guard().isEmpty()
                        || stat.get().identity().inode() == saved.path(5).asLong());
        if (id == 0) {
            nodes.missed(parent, name);
            return;
        }
        // A node that matches no file makes the next refresh tell the guest that its name is stale.
        Stat.Identity identity = same ? stat.orElseThrow().identity() : new Stat.Identity(0, 0, 0);
        FuseNode node = loaded.computeIfAbsent(id, unused -> new FuseNode(id, parent.share, identity));
        node.lookups = saved.path(3).asLong();
        nodes.adopt(parent, name, node);
    }

    private void loadHandle(Share share, JsonNode saved) throws IOException {
        long nodeId = saved.path("node").asLong();
        boolean writable = saved.path("writable").asBoolean() && share.writable();
        FuseNode node = loaded.get(nodeId);
        Descriptor file;
        if (Files.exists(orphan(nodeId))) {
            try (Descriptor place = Descriptor.of(orphan(nodeId))) {
                file = OwnerAccess.open(place, Descriptor.READ_WRITE);
            }
            if (saved.has("mode")) {
                file.setMode(saved.path("mode").asInt() & NameOperations.MODE_MASK);
            }
            if (node == null || node.handles.isEmpty()) {
                node = adoptNameless(nodeId, share, file.stat());
                share.diskUsage().add(file.stat().size(), 0);
            }
        } else if (node == null && !saved.has("path")) {
            return;
        } else {
            try (OpenPath place = node == null || saved.has("path") ? locateMoved(share, saved) : node.locate()) {
                if (node == null) {
                    node = adoptNameless(nodeId, share, place.stat());
                }
                writable = writable && isChangeable(place);
                // The program opened it while its mode allowed that, or made it with a mode that does not.
                file = OwnerAccess.open(place.descriptor(), writable ? Descriptor.READ_WRITE : Descriptor.READ);
            } catch (Errno e) {
                return; // the program that holds it gets an error when it next uses it
            }
        }
        FileHandle handle = new FileHandle(node, file, file.stat().identity(), writable);
        openFiles.adopt(saved.path("id").asLong(), handle);
        openFiles.setListing(handle, listing(node, saved.path("listing")));
        openFiles.addView(handle);
    }

    private FuseNode adoptNameless(long id, Share share, Stat stat) {
        FuseNode node = new FuseNode(id, share, stat.identity());
        node.lookups = Integer.MAX_VALUE;
        nodes.adopt(node);
        loaded.put(id, node);
        return node;
    }

    private OpenPath locateMoved(Share share, JsonNode saved) throws IOException {
        List<FileName> route = FileName.split(bytes(saved.path("path")));
        boolean same = nodes.findVisible(share, route)
                .filter(Stat::isFile)
                .filter(stat -> share.guard().isEmpty()
                        || stat.identity().inode() == saved.path("inode").asLong())
                .isPresent();
        if (!same) {
            throw new Errno(Errno.ESTALE);
        }
        try (OpenPath root = nodes.rootOf(share).locate()) {
            return new OpenPath(share, route, root.descriptor().below(route));
        }
    }

    private static List<Descriptor.Entry> listing(FuseNode node, JsonNode saved) throws IOException {
        List<Descriptor.Entry> entries = new ArrayList<>();
        List<String> names = new ArrayList<>(saved.isEmpty() ? List.of() : MountGuard.names(node.route()));
        for (JsonNode each : saved) {
            FileName name = FileName.of(bytes(each.path(0)));
            names.add(name.toString());
            if (!node.share.hides(names)) {
                entries.add(new Descriptor.Entry(
                        name, each.path(1).asLong(), each.path(2).asInt()));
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
