package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.mounts.StoredTables.StoredLock;
import dev.bulkhead.runtime.mounts.StoredTables.StoredPlaceholder;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A guest process that has locked a git index, and the placeholders that it alone is shown. */
final class IndexLock {
    /** A file that git believes it has made. Its content goes nowhere. */
    static final class Placeholder {
        final long id;
        final List<FileName> route;
        final int mode;
        long size;

        Placeholder(long id, List<FileName> route, int mode) {
            this.id = id;
            this.route = route;
            this.mode = mode;
        }
    }

    final int process;
    final FuseNode gitFolder;
    final long inode;
    final Map<List<FileName>, Placeholder> made = new HashMap<>();
    final Map<Long, Placeholder> byId = new HashMap<>();

    /** The withheld files that git believes it has removed. */
    final Set<List<FileName>> removed = new HashSet<>();

    /** The withheld files that a merge has left unmerged. */
    final Set<List<FileName>> conflicts = new HashSet<>();

    /** What has been taken from the VM's memory allowance for these. */
    long bytes;

    IndexLock(int process, FuseNode gitFolder, long inode) {
        this.process = process;
        this.gitFolder = gitFolder;
        this.inode = inode;
    }

    Share share() {
        return gitFolder.share;
    }

    boolean isHeld() {
        try (OpenPath folder = gitFolder.locate()) {
            return folder.path().stat(FileName.of(IndexViews.LOCK)).identity().inode() == inode;
        } catch (Errno e) {
            return false;
        }
    }

    void add(Placeholder placeholder) {
        removed.remove(placeholder.route);
        made.put(placeholder.route, placeholder);
        byId.put(placeholder.id, placeholder);
    }

    /** All that takes memory. */
    List<List<FileName>> routes() {
        return Stream.of(byId.values().stream().map(each -> each.route), removed.stream(), conflicts.stream())
                .flatMap(routes -> routes)
                .toList();
    }

    StoredLock save() {
        return new StoredLock(
                process,
                gitFolder.id,
                inode,
                byId.values().stream()
                        .map(each -> new StoredPlaceholder(each.id, FileName.join(each.route), each.mode, each.size))
                        .toList(),
                removed.stream().map(FileName::join).toList(),
                conflicts.stream().map(FileName::join).toList());
    }

    static IndexLock load(StoredLock saved, FuseNode gitFolder) throws Errno {
        IndexLock lock = new IndexLock(saved.process(), gitFolder, saved.inode());
        for (StoredPlaceholder each : saved.placeholders()) {
            Placeholder placeholder = new Placeholder(each.id(), FileName.split(each.route()), each.mode());
            placeholder.size = each.size();
            lock.add(placeholder);
        }
        for (byte[] route : saved.removed()) {
            lock.removed.add(FileName.split(route));
        }
        for (byte[] route : saved.conflicts()) {
            lock.conflicts.add(FileName.split(route));
        }
        return lock;
    }
}
