package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.util.ArrayList;
import java.util.List;

/** What serving one request can change: the nodes whose attributes the guest then asks for again, and the entries on the host. */
final class RequestEffects {
    private static final int WRITING = 3 | 01000;

    final List<NodeWatches.Place> places = new ArrayList<>(2);
    private final List<FuseNode> nodes = new ArrayList<>(4);
    private final List<FuseNode.Link> names = new ArrayList<>(2);

    /** Call this before the request is served. */
    RequestEffects(FuseRequest request, NodeTable table, OpenFiles openFiles) {
        try {
            find(request, table.get(request.nodeId()), table, openFiles);
        } catch (Errno e) {
            // Serving it fails in the same way.
        }
    }

    private void find(FuseRequest request, FuseNode node, NodeTable table, OpenFiles openFiles) throws Errno {
        switch (request.opcode()) {
            // These change the access time, as far as the guest knows.
            case Opcode.READ, Opcode.READDIR, Opcode.READDIRPLUS, Opcode.READLINK -> nodes.add(node);
            case Opcode.WRITE, Opcode.SETATTR -> changes(node);
            case Opcode.OPEN -> {
                if ((request.nextInt() & WRITING) != 0) {
                    changes(node);
                }
            }
            case Opcode.RELEASE -> {
                if (openFiles.get(request.nextLong()).writable) {
                    changes(node);
                }
            }
            case Opcode.CREATE, Opcode.MKNOD -> changes(node, request, 16);
            case Opcode.MKDIR -> changes(node, request, 8);
            case Opcode.SYMLINK, Opcode.UNLINK, Opcode.RMDIR -> changes(node, request, 0);
            case Opcode.LINK -> {
                changes(table.get(request.nextLong()));
                changes(node, request, 0);
            }
            case Opcode.RENAME, Opcode.RENAME2 -> {
                FuseNode newFolder = table.get(request.nextLong());
                changes(node, request, request.opcode() == Opcode.RENAME2 ? 8 : 0);
                changes(newFolder, request, 0);
            }
            default -> {}
        }
    }

    private void changes(FuseNode node) {
        node.changedByGuest = true;
        nodes.add(node);
        places.add(new NodeWatches.Place(node, null));
        node.links.forEach(link -> places.add(new NodeWatches.Place(link.parent(), link.name())));
    }

    private void changes(FuseNode folder, FuseRequest request, int beforeName) throws Errno {
        request.skip(beforeName);
        FileName name = request.nextName();
        folder.changedByGuest = true;
        nodes.add(folder);
        names.add(new FuseNode.Link(folder, name));
        places.add(new NodeWatches.Place(folder, name));
        FuseNode child = folder.children.get(name);
        if (child != null) {
            changes(child);
        }
    }

    List<FuseNode> nodes() {
        return nodes.stream().distinct().toList();
    }

    /** The folders that now have these names. In a layered tree, one that has moved lies in other host folders than it did. */
    List<FuseNode> namedFolders() {
        return names.stream()
                .map(link -> link.parent().children.get(link.name()))
                .filter(node -> node != null && node.identity.type() == Stat.FOLDER)
                .toList();
    }
}
