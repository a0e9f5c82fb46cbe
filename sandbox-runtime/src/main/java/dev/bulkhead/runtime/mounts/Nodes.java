package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One VM's table of nodes. Numbers are never used twice, so a dropped node can only be stale. */
final class Nodes implements AutoCloseable {
    /** The folder that holds the shares' roots. It exists only here. */
    static final long TOP = 1;

    /** How long the guest trusts a name or an attribute when no call has come to refresh it. */
    static final int TRUST_SECONDS = 30;

    private static final int MAX_NODES = 200_000;
    private static final int MAX_ABSENT = 8192;
    private static final int MAX_LINKS = 64;

    /** About what a node with a long name takes on the heap. */
    private static final int NODE_BYTES = 768;

    private final Map<Long, Node> byId = new LinkedHashMap<>(64, 0.75f, true);
    private final Map<Stat.Identity, Node> hardLinked = new HashMap<>();
    private final List<Node> roots = new ArrayList<>();
    private long lastId = TOP;
    private int names;
    private int absent;
    private final VmAllowance memory;

    /** How many nodes have been taken from {@link #memory}. */
    private int paidFor;

    Nodes(VmAllowance memory) {
        this.memory = memory;
    }

    static long now() {
        return TimeUnit.NANOSECONDS.toSeconds(System.nanoTime());
    }

    /** The guest starts its own count when the reply arrives, so ours runs a little longer. */
    private static long trustEnd() {
        return now() + TRUST_SECONDS + 5;
    }

    long lastId() {
        return lastId;
    }

    long nextId() {
        return ++lastId;
    }

    void continueAfter(long id) {
        lastId = id;
    }

    Node addRoot(Share share, long id) {
        try {
            Descriptor descriptor = share.openRoot();
            Node root = new Node(id, share, descriptor.stat().identity());
            root.root = descriptor;
            roots.add(root);
            adopt(root);
            return root;
        } catch (IOException e) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY,
                    "The host's folder for " + share.at() + " cannot be opened: " + e.getMessage()
                            + ". The operator must restore it or remove the mount.",
                    e);
        }
    }

    void adopt(Node node) {
        byId.put(node.id, node);
    }

    /** Takes in a node of a resumed VM, which still trusts what it knew when it was paused. */
    void adopt(Node parent, FileName name, Node node) {
        adopt(node);
        link(parent, name, node);
        told(node, null);
        parent.trustUntil(trustEnd());
    }

    List<Node> roots() {
        return roots;
    }

    Node rootOf(Share share) throws Errno {
        return roots.stream()
                .filter(root -> root.share.equals(share))
                .findFirst()
                .orElseThrow(() -> new Errno(Errno.ESTALE));
    }

    /** What the guest would find at these names below a share's root. */
    Optional<Stat> findVisible(Share share, List<FileName> route) {
        if (share.hides(MountGuard.names(route))) {
            return Optional.empty();
        }
        try (Place root = rootOf(share).locate();
                Descriptor found = root.descriptor().below(route)) {
            return Optional.of(found.stat());
        } catch (Errno e) {
            return Optional.empty();
        }
    }

    Node get(long id) throws Errno {
        Node node = byId.get(id);
        if (node == null) {
            throw new Errno(Errno.ESTALE);
        }
        return node;
    }

    /** The node for an entry that the guest is about to be told of. */
    Node lookedUp(Node parent, FileName name, Stat stat) throws Errno {
        Node node = parent.children.get(name);
        if (node == null || !node.identity.equals(stat.identity())) {
            makeRoom();
            node = stat.isFolder() || stat.links() < 2 ? null : hardLinked.get(stat.identity());
            if (node == null || !node.share.equals(parent.share) || node.links.size() >= MAX_LINKS) {
                node = new Node(nextId(), parent.share, stat.identity());
                byId.put(node.id, node);
            }
            link(parent, name, node);
        }
        if (!stat.isFolder() && stat.links() > 1) {
            hardLinked.put(stat.identity(), node);
        }
        node.lookups++;
        told(node, stat);
        parent.trustUntil(trustEnd());
        return node;
    }

    /** The guest's kernel must see a file's new name as the same node, or it would cache the file twice. */
    void willGainName(Node node) {
        hardLinked.put(node.identity, node);
    }

    void told(Node node, @Nullable Stat stat) {
        node.told = stat == null ? null : Node.Stamp.of(stat);
        node.trustUntil(trustEnd());
    }

    /** Returns whether the guest may remember that the name is missing. */
    boolean missed(Node parent, FileName name) {
        unlink(parent, name);
        if (absent >= MAX_ABSENT) {
            return false;
        }
        absent += parent.absent.put(name, trustEnd()) == null ? 1 : 0;
        parent.trustUntil(trustEnd());
        return true;
    }

    void forgetAbsence(Node parent, FileName name) {
        absent -= parent.absent.remove(name) == null ? 0 : 1;
    }

    void moved(Node parent, FileName name, Node newParent, FileName newName) {
        Node node = parent.children.get(name);
        unlink(parent, name);
        unlink(newParent, newName);
        if (node != null) {
            link(newParent, newName, node);
            node.trustUntil(trustEnd());
        }
    }

    private void link(Node parent, FileName name, Node node) {
        unlink(parent, name);
        forgetAbsence(parent, name);
        parent.children.put(name, node);
        node.links.add(new Node.Link(parent, name));
        names++;
    }

    void unlink(Node parent, FileName name) {
        Node node = parent.children.remove(name);
        if (node != null) {
            node.links.remove(new Node.Link(parent, name));
            names--;
        }
    }

    void forget(long id, long lookups) {
        Node node = byId.get(id);
        if (node != null && node.root == null) {
            node.lookups -= lookups;
            if (node.lookups <= 0) {
                drop(node);
                payFor(Math.min(paidFor, Math.max(names, byId.size())));
            }
        }
    }

    private void makeRoom() throws Errno {
        int count = Math.max(names, byId.size());
        if (count < MAX_NODES && payFor(count + 1)) {
            return;
        }
        List<Node> idle = byId.values().stream()
                .filter(node -> node.root == null && node.children.isEmpty() && node.handles.isEmpty())
                .limit(count / 20 + 1)
                .toList();
        if (idle.isEmpty()) {
            throw new Errno(Errno.ENFILE);
        }
        idle.forEach(this::drop);
    }

    /** Makes sure that the tenant can have this many nodes in this VM. */
    void reserve(int count) throws Refusal {
        memory.requireBytes((long) (count - paidFor) * NODE_BYTES, "keep track of shared files");
        paidFor = count;
    }

    private boolean payFor(int count) {
        if (count < paidFor) {
            memory.giveBack((long) (paidFor - count) * NODE_BYTES);
        } else if (!memory.take((long) (count - paidFor) * NODE_BYTES)) {
            return false;
        }
        paidFor = count;
        return true;
    }

    private void drop(Node node) {
        byId.remove(node.id);
        hardLinked.remove(node.identity, node);
        List.copyOf(node.links).forEach(link -> unlink(link.parent(), link.name()));
        List.copyOf(node.children.keySet()).forEach(name -> unlink(node, name));
        absent -= node.absent.size();
        node.absent.clear();
    }

    @Override
    public void close() {
        for (Node root : roots) {
            if (root.root != null) {
                root.root.close();
            }
        }
        roots.clear();
        byId.clear();
    }
}
