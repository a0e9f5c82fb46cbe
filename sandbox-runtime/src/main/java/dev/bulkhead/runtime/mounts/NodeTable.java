package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** One VM's table of nodes. Numbers are never used twice, so a dropped node can only be stale. */
final class NodeTable implements AutoCloseable {
    /** The folder that holds the shares' roots. It exists only here. */
    static final long TOP = 1;

    /** How long the guest trusts a name or an attribute that the host must poll. */
    static final int TRUST_SECONDS = 30;

    /** The same where the host hears of changes. It bounds how long one that raises no notice goes unseen. */
    static final int WATCHED_TRUST_SECONDS = 600;

    private static final int MAX_NODES = 200_000;
    private static final int MAX_ABSENT = 8192;
    private static final int MAX_LINKS = 64;

    /** About what a node with a long name takes on the heap. */
    private static final int NODE_BYTES = 768;

    private final Map<Long, FuseNode> byId = new LinkedHashMap<>(64, 0.75f, true);
    private final Map<Stat.Identity, FuseNode> hardLinked = new HashMap<>();
    private final List<FuseNode> roots = new ArrayList<>();
    private long lastId = TOP;
    private int names;
    private final Set<FuseNode.Link> absent = new LinkedHashSet<>();
    LongSupplier clock = System::nanoTime;
    final NodeWatches watches;
    final CacheNotices notices = new CacheNotices();
    private final VmLimitShare memory;

    /** How many nodes have been taken from {@link #memory}. */
    private int paidFor;

    NodeTable(VmLimitShare memory, NodeWatches watches) {
        this.watches = watches;
        this.memory = memory;
    }

    long now() {
        return TimeUnit.NANOSECONDS.toSeconds(clock.getAsLong());
    }

    /** The guest starts its own count when the reply arrives, so ours runs a little longer. */
    private void trust(FuseNode node, long seconds) {
        node.trustedUntil = Math.max(node.trustedUntil, now() + seconds + 5);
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

    FuseNode addRoot(Share share, long id) {
        try {
            FileTree tree = share.openRoot();
            Stat stat = tree.root().stat();
            FuseNode root = new FuseNode(id, share, stat.identity());
            root.root = tree;
            roots.add(root);
            adopt(root);
            if (stat.isFolder()) {
                watches.watch(root, tree.root());
            }
            return root;
        } catch (IOException e) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY,
                    "The host's folder for " + share.at() + " cannot be opened: " + e.getMessage()
                            + ". The operator must restore it or remove the mount.",
                    e);
        }
    }

    void adopt(FuseNode node) {
        byId.put(node.id, node);
    }

    /** Takes in a node of a resumed VM, which goes on trusting it for so many seconds. */
    void adopt(FuseNode parent, FileName name, FuseNode node, long seconds) {
        adopt(node);
        link(parent, name, node);
        trust(node, Math.max(seconds, TRUST_SECONDS));
        if (node.identity.type() == Stat.FOLDER) {
            watch(node);
        }
    }

    private void watch(FuseNode folder) {
        try (OpenPath place = folder.locate()) {
            watches.watch(folder, place.path());
        } catch (Errno e) {
            // It is polled.
        }
    }

    boolean has(FuseNode node) {
        return byId.containsKey(node.id);
    }

    Collection<FuseNode> all() {
        return byId.values();
    }

    List<FuseNode> roots() {
        return roots;
    }

    FuseNode rootOf(Share share) throws Errno {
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
        try (OpenPath root = rootOf(share).locate();
                TreePath found = root.path().below(route)) {
            return Optional.of(found.stat());
        } catch (Errno e) {
            return Optional.empty();
        }
    }

    FuseNode get(long id) throws Errno {
        FuseNode node = byId.get(id);
        if (node == null) {
            throw new Errno(Errno.ESTALE);
        }
        return node;
    }

    /** The node for an entry that the guest is about to be told of. */
    FuseNode lookedUp(FuseNode parent, FileName name, Stat stat) throws Errno {
        FuseNode node = parent.children.get(name);
        if (node == null || !node.is(stat)) {
            makeRoom();
            node = stat.isFolder() || stat.links() < 2 ? null : hardLinked.get(stat.identity());
            if (node == null || !node.share.equals(parent.share) || node.links.size() >= MAX_LINKS) {
                node = new FuseNode(nextId(), parent.share, stat.identity());
                byId.put(node.id, node);
            }
            link(parent, name, node);
            if (stat.isFolder()) {
                watch(node);
            }
        }
        if (!stat.isFolder() && stat.links() > 1) {
            hardLinked.put(stat.identity(), node);
        }
        node.lookups++;
        told(node, stat);
        return node;
    }

    /** The guest's kernel must see a file's new name as the same node, or it would cache the file twice. */
    void willGainName(FuseNode node) {
        hardLinked.put(node.identity, node);
    }

    void told(FuseNode node, Stat stat) {
        node.told = FuseNode.Stamp.of(stat);
        node.changedByGuest = false;
        if (node.handles.isEmpty() || node.inode == 0) {
            node.inode =
                    FuseReply.inode(stat.identity().device(), stat.identity().inode());
        }
        trust(node, node.trustSeconds(stat));
        if (!node.isWatched(stat)) {
            watches.poll(node);
        }
    }

    /** Returns for how many seconds the guest may remember that the name is missing. */
    int missed(FuseNode parent, FileName name) {
        unlink(parent, name);
        parent.absent.add(name);
        absent.add(new FuseNode.Link(parent, name));
        if (absent.size() > MAX_ABSENT) {
            FuseNode.Link oldest = absent.iterator().next();
            forgetAbsence(oldest.parent(), oldest.name());
            evicted(oldest);
        }
        if (parent.watched) {
            return WATCHED_TRUST_SECONDS;
        }
        trust(parent, TRUST_SECONDS);
        watches.poll(parent);
        return TRUST_SECONDS;
    }

    /** Returns whether the guest remembered it. */
    boolean forgetAbsence(FuseNode parent, FileName name) {
        return parent.absent.remove(name) && absent.remove(new FuseNode.Link(parent, name));
    }

    /** Nothing would tell the guest of a change to a name that is no longer here, so it must forget the name too. */
    private void evicted(FuseNode.Link name) {
        if (!notices.isFull()) {
            notices.staleName(name.parent(), name.name());
            watches.remind();
        }
    }

    void moved(FuseNode parent, FileName name, FuseNode newParent, FileName newName) {
        FuseNode node = parent.children.get(name);
        unlink(parent, name);
        unlink(newParent, newName);
        if (node != null) {
            link(newParent, newName, node);
            if (!newParent.watched) {
                watches.poll(node);
            }
        }
    }

    private void link(FuseNode parent, FileName name, FuseNode node) {
        unlink(parent, name);
        forgetAbsence(parent, name);
        parent.children.put(name, node);
        node.links.add(new FuseNode.Link(parent, name));
        names++;
    }

    void unlink(FuseNode parent, FileName name) {
        FuseNode node = parent.children.remove(name);
        if (node != null) {
            node.links.remove(new FuseNode.Link(parent, name));
            names--;
        }
    }

    void forget(long id, long lookups) {
        FuseNode node = byId.get(id);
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
        List<FuseNode> idle = byId.values().stream()
                .filter(node -> node.root == null && node.children.isEmpty() && node.handles.isEmpty())
                .limit(count / 20 + 1)
                .toList();
        if (idle.isEmpty()) {
            throw new Errno(Errno.ENFILE);
        }
        for (FuseNode node : idle) {
            node.links.forEach(this::evicted);
            drop(node);
        }
    }

    /** Makes sure that the tenant can have this many nodes in this VM. */
    void reserve(int count) throws FileRefusal {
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

    private void drop(FuseNode node) {
        byId.remove(node.id);
        hardLinked.remove(node.identity, node);
        List.copyOf(node.links).forEach(link -> unlink(link.parent(), link.name()));
        List.copyOf(node.children.keySet()).forEach(name -> unlink(node, name));
        List.copyOf(node.absent).forEach(name -> forgetAbsence(node, name));
        watches.forget(node);
    }

    @Override
    public void close() {
        for (FuseNode root : roots) {
            if (root.root != null) {
                root.root.close();
            }
        }
        watches.close();
        roots.clear();
        byId.clear();
    }
}
