package dev.bulkhead.runtime.mounts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A paused VM's node and handle tables. They are loaded under the policy of that day: what it hides is
 * not found again, and what it makes read-only is opened for reading alone.
 */
final class SavedTables {
    private static final int FORMAT = 1;
    private static final String FILE = "files.json";

    private final Nodes nodes;
    private final OpenFiles openFiles;
    private final Path folder;
    private final Map<Long, Node> loaded = new HashMap<>();

    SavedTables(Nodes nodes, OpenFiles openFiles, Path folder) {
        this.nodes = nodes;
        this.openFiles = openFiles;
        this.folder = folder;
    }

    void save() throws IOException {
        ObjectNode tables =
                StoredJson.create(FORMAT).put("lastNode", nodes.lastId()).put("lastHandle", openFiles.lastId());
        ObjectNode roots = tables.putObject("roots");
        ArrayNode names = tables.putArray("names");
        for (Node root : nodes.roots()) {
            roots.put(key(root.share), root.id);
            saveNames(root, names, 0);
        }
        ArrayNode handles = tables.putArray("handles");
        for (Map.Entry<Long, Handle> entry : openFiles.all().entrySet()) {
            Handle handle = entry.getValue();
            handles.addObject()
                    .put("id", entry.getKey())
                    .put("node", handle.node.id)
                    .put("root", key(handle.node.share))
                    .put("writable", handle.writable);
            // A file with no name left would vanish with its descriptor.
            Stat stat = handle.descriptor.stat();
            Path orphan = orphan(handle.node.id);
            if (stat.isFile() && stat.links() == 0 && !Files.exists(orphan)) {
                SparseFiles.copy(handle.descriptor.path(), orphan);
            }
        }
        StoredJson.write(folder.resolve(FILE), tables);
    }

    /** Parents come before their children. A name with node 0 is one that the guest remembers as missing. */
    private static void saveNames(Node parent, ArrayNode names, int depth) {
        parent.absent
                .keySet()
                .forEach(name ->
                        names.addArray().add(parent.id).add(name.bytes()).add(0));
        parent.children.forEach((name, child) -> {
            names.addArray()
                    .add(parent.id)
                    .add(name.bytes())
                    .add(child.id)
                    .add(child.lookups)
                    .add(child.identity.type())
                    .add(child.identity.inode());
            if (depth < Node.MAX_DEPTH) {
                saveNames(child, names, depth + 1);
            }
        });
    }

    /** Adds the shares' roots too, under their old numbers where they are the same shares. */
    void load(List<Share> shares) throws IOException {
        JsonNode tables = StoredJson.read(folder.resolve(FILE), FORMAT);
        nodes.continueAfter(tables.path("lastNode").asLong());
        openFiles.continueAfter(tables.path("lastHandle").asLong());
        Map<String, Share> byKey = new HashMap<>();
        for (Share share : shares) {
            JsonNode id = tables.path("roots").path(key(share));
            Node root = nodes.addRoot(share, id.isNumber() ? id.asLong() : nodes.nextId());
            nodes.told(root, null);
            loaded.put(root.id, root);
            byKey.put(key(share), share);
        }
        for (JsonNode name : tables.path("names")) {
            Node parent = loaded.get(name.path(0).asLong());
            if (parent != null) {
                loadName(parent, FileName.of(name.path(1).binaryValue()), name);
            }
        }
        for (JsonNode handle : tables.path("handles")) {
            Share share = byKey.get(handle.path("root").asText());
            if (share != null) {
                loadHandle(share, handle);
            }
        }
    }

    private void loadName(Node parent, FileName name, JsonNode saved) {
        long id = saved.path(2).asLong();
        Optional<Stat> stat;
        try (Place place = parent.locate()) {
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
        Node node = loaded.computeIfAbsent(id, unused -> new Node(id, parent.share, identity));
        node.lookups = saved.path(3).asLong();
        nodes.adopt(parent, name, node);
    }

    private void loadHandle(Share share, JsonNode saved) throws IOException {
        long nodeId = saved.path("node").asLong();
        boolean writable = saved.path("writable").asBoolean() && share.writable();
        Node node = loaded.get(nodeId);
        Descriptor file;
        if (Files.exists(orphan(nodeId))) {
            try (Descriptor place = Descriptor.of(orphan(nodeId))) {
                file = place.open(Descriptor.READ_WRITE);
            }
            if (node == null || node.handles.isEmpty()) {
                node = new Node(nodeId, share, file.stat().identity());
                node.lookups = Integer.MAX_VALUE;
                nodes.adopt(node);
                loaded.put(nodeId, node);
                share.ledger().add(file.stat().size(), 0);
            }
        } else if (node == null) {
            return;
        } else {
            try (Place place = node.locate()) {
                writable = writable && isChangeable(place);
                file = place.descriptor().open(writable ? Descriptor.READ_WRITE : Descriptor.READ);
            } catch (Errno e) {
                return; // the program that holds it gets an error when it next uses it
            }
        }
        openFiles.adopt(
                saved.path("id").asLong(), new Handle(node, file, file.stat().identity(), writable));
    }

    private static boolean isChangeable(Place place) {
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
