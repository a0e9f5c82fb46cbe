package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Inotify;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.FileTree;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Compares what others may have changed with what a guest has been told, and writes notices for what differs. This lets
 * the guest cache freely and yet see others' changes.
 */
final class CacheInvalidation {
    private static final int WRITTEN = Inotify.MODIFIED | Inotify.ATTRIBUTES;

    private final NodeTable nodes;
    private final NodeWatches watches;
    private final CacheNotices notices;
    private final WatcherEvents events;
    private final RefusalNotes notes;

    /** What is still to be looked at, by folder, with the kinds of notice that came for it. */
    private final Map<FuseNode, Map<@Nullable FileName, Integer>> work = new LinkedHashMap<>();

    CacheInvalidation(NodeTable nodes, WatcherEvents events, RefusalNotes notes) {
        this.nodes = nodes;
        this.events = events;
        this.notes = notes;
        watches = nodes.watches;
        notices = nodes.notices;
    }

    /** Before a call nothing is left out. Between calls, what must be polled waits for its turn. */
    void check(boolean beforeCall) {
        boolean poll = beforeCall || watches.isPollDue();
        for (FuseNode root : nodes.roots()) {
            if (beforeCall || (poll && root.identity.type() == Stat.FILE)) {
                renew(root);
            }
        }
        NodeWatches.Suspects suspects = watches.takeSuspects();
        suspects.places().forEach((place, kinds) -> add(place.folder(), place.name(), kinds));
        if (suspects.everything()) {
            nodes.all().forEach(this::addAll);
        }
        checkAdded();
        if (poll) {
            long start = System.nanoTime();
            watches.toPoll(nodes.now(), this::expired).forEach(this::addPolled);
            checkAdded();
            watches.polledIn(System.nanoTime() - start);
        }
    }

    private void add(FuseNode folder, @Nullable FileName name, int kinds) {
        work.computeIfAbsent(folder, unused -> new HashMap<>()).merge(name, kinds, (old, more) -> old | more);
    }

    private void addAll(FuseNode node) {
        if (node.root != null || node.identity.type() == Stat.FOLDER) {
            add(node, null, 0);
            node.children.keySet().forEach(name -> add(node, name, 0));
            node.absent.forEach(name -> add(node, name, 0));
        }
    }

    /** A guest keeps a listing for as long as the folder's time stays, which in a layered tree is only one layer's. */
    private void expired(FuseNode node) {
        if (node.identity.type() == Stat.FOLDER) {
            notices.staleNode(node);
        }
    }

    private void addPolled(FuseNode node) {
        node.links.forEach(link -> add(link.parent(), link.name(), 0));
        if (node.root != null) {
            add(node, null, 0);
        }
        if (!node.watched) {
            node.absent.forEach(name -> add(node, name, 0));
        }
    }

    /** An editor saves a mounted file by replacing it, and an owner may replace a mounted folder. */
    private void renew(FuseNode root) {
        if (root.share.guard().isEmpty()) {
            return;
        }
        HostRoot host = root.share.guard().get().root();
        host.renew()
                .ifPresent(problem -> notes.add(root.share.at() + " is still what was first mounted there, since "
                        + host.given() + " " + problem));
        FileTree old = Objects.requireNonNull(root.root);
        try (Descriptor current = host.descriptor()) {
            if (!current.stat().identity().equals(old.bottom().stat().identity())) {
                root.root = root.share.openRoot();
                old.close();
                watches.suspect(root, null);
            }
        } catch (IOException e) {
            // The guest keeps the folder that it had.
        }
    }

    private void checkAdded() {
        while (!work.isEmpty()) {
            FuseNode folder = work.keySet().iterator().next();
            Map<@Nullable FileName, Integer> names = Objects.requireNonNull(work.remove(folder));
            if (!nodes.has(folder)) {
                continue;
            }
            try (OpenPath place = folder.locate()) {
                checkFolder(folder, place, names);
            } catch (Errno e) {
                // Its own folder has a notice of what became of it, or the guest meets the error when it next asks.
            }
        }
    }

    private void checkFolder(FuseNode folder, OpenPath place, Map<@Nullable FileName, Integer> names) throws Errno {
        boolean listChanged = false;
        for (Map.Entry<@Nullable FileName, Integer> each : names.entrySet()) {
            FileName name = each.getKey();
            if (name != null) {
                checkEntry(folder, place, name, each.getValue());
                listChanged |= (each.getValue() & (Inotify.APPEARED | Inotify.GONE)) != 0;
            }
        }
        Integer own = names.get(null);
        if (own != null || listChanged) {
            Stat stat = place.stat();
            if (isOutdated(folder, stat, listChanged || (own != null && own != 0)) && stat.isFile()) {
                events.changed(folder, null, stat);
            }
        }
        if (own != null && folder.identity.type() == Stat.FOLDER && watches.watch(folder, place.path())) {
            addAll(folder);
        }
        if (folder.root != null && !folder.watched) {
            watches.poll(folder);
        }
    }

    private void checkEntry(FuseNode folder, OpenPath place, FileName name, int kinds) {
        if (place.hides(name)) {
            return;
        }
        Stat stat;
        try {
            stat = NameOperations.visible(place, name).orElse(null);
        } catch (Errno e) {
            if (e.number() == Errno.EACCES) {
                return; // a locked folder still holds its files, which programs may have open
            }
            stat = null;
        }
        FuseNode child = folder.children.get(name);
        if (child != null && stat != null && child.is(stat)) {
            checkKnown(folder, name, child, stat, kinds);
            return;
        }
        boolean wasAbsent = stat != null && nodes.forgetAbsence(folder, name);
        if (child != null || wasAbsent) {
            dropName(folder, name, child);
        }
        if (stat == null && (child != null || ((kinds & Inotify.GONE) != 0 && (kinds & Inotify.APPEARED) == 0))) {
            events.removed(folder, name, child != null && child.identity.type() == Stat.FOLDER);
        } else if (stat != null && (child != null || wasAbsent || (kinds & Inotify.APPEARED) != 0)) {
            events.created(folder, name, stat);
        } else if (stat != null && !stat.isFolder() && (kinds & WRITTEN) != 0) {
            events.changed(folder, name, stat);
        }
    }

    private void dropName(FuseNode folder, FileName name, @Nullable FuseNode child) {
        if (child != null && child.identity.type() == Stat.FILE && child.links.size() == 1 && child.handles.isEmpty()) {
            notices.deleted(folder, name, child);
        } else {
            notices.staleName(folder, name);
        }
        if (child != null && !child.handles.isEmpty()) {
            notices.staleNode(child);
        }
        nodes.unlink(folder, name);
    }

    private void checkKnown(FuseNode folder, FileName name, FuseNode child, Stat stat, int kinds) {
        if (stat.isFolder()) {
            add(child, null, kinds & ~Inotify.APPEARED);
        } else if (isOutdated(child, stat, (kinds & (WRITTEN | Inotify.APPEARED)) != 0)) {
            events.changed(folder, name, stat);
        }
    }

    /** Sends a notice if the guest's copy may be wrong. Returns whether it is sure that another has changed the file. */
    private boolean isOutdated(FuseNode node, Stat stat, boolean noticed) {
        FuseNode.Stamp stamp = FuseNode.Stamp.of(stat);
        boolean differs = stamp == null || !stamp.equals(node.told);
        boolean byOthers = noticed || (differs && node.told != null && !node.changedByGuest);
        if (differs || noticed) {
            node.told = stamp;
            node.changedByGuest = false;
            notices.staleNode(node);
        }
        return byOthers;
    }
}
