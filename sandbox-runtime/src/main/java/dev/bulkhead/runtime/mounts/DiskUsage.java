package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What a sandbox's VMs have stored in a set of folders. A file counts with its full length, holes
 * included, until its last name and its last open handle are gone. Changes to those folders are made
 * while holding this object's lock, so that the count stays exact.
 */
public final class DiskUsage {
    private final Map<Stat.Identity, Integer> handles = new HashMap<>();
    private final Quota quota;

    /** A quota reads this while it holds the lock of another of these. */
    private volatile long bytes;

    private long files;

    /** A bound that several of these share. */
    public interface Quota {
        Quota NONE = moreBytes -> Optional.empty();

        /** Why there is no room for so many more bytes, if there is none. */
        Optional<String> obstacle(long moreBytes);
    }

    /** For folders whose present content is not all the sandbox's. */
    public DiskUsage(long bytes, long files) {
        this(bytes, files, Quota.NONE);
    }

    private DiskUsage(long bytes, long files, Quota quota) {
        this.quota = quota;
        this.bytes = bytes;
        this.files = files;
    }

    public static DiskUsage of(List<Path> folders, Quota quota) throws IOException {
        DiskUsage diskUsage = new DiskUsage(0, 0, quota);
        Set<Stat.Identity> linked = new HashSet<>();
        for (Path folder : folders) {
            try (Descriptor top = Descriptor.of(folder);
                    OwnerAccess unused = OwnerAccess.toRead(top)) {
                diskUsage.count(top, 0, linked);
            }
        }
        return diskUsage;
    }

    private synchronized void count(Descriptor folder, int depth, Set<Stat.Identity> linked) throws Errno {
        for (Descriptor.Entry entry : folder.list(Integer.MAX_VALUE)) {
            Stat stat = folder.stat(entry.name());
            files++;
            if (stat.isFile() && (stat.links() == 1 || linked.add(stat.identity()))) {
                add(stat.size(), 0);
            } else if (stat.isFolder() && depth > FuseNode.MAX_DEPTH) {
                // What cannot be measured counts as too much, or depth would be a way round the limit.
                bytes = Math.max(bytes, Long.MAX_VALUE / 4);
            } else if (stat.isFolder()) {
                try (Descriptor child = folder.folder(entry.name());
                        OwnerAccess unused = OwnerAccess.toRead(child)) {
                    count(child, depth + 1, linked);
                }
            }
        }
    }

    Quota quota() {
        return quota;
    }

    public long bytes() {
        return bytes;
    }

    public synchronized long files() {
        return files;
    }

    synchronized void add(long moreBytes, long moreFiles) {
        bytes = Math.max(0, bytes + moreBytes);
        files = Math.max(0, files + moreFiles);
    }

    /** A name has gone. {@code before} describes its file just before that. */
    synchronized void removed(Stat before) {
        boolean freed = before.isFile() && before.links() == 1 && !handles.containsKey(before.identity());
        add(freed ? -before.size() : 0, -1);
    }

    synchronized void opened(Stat.Identity file) {
        handles.merge(file, 1, Integer::sum);
    }

    synchronized void closing(Stat.Identity file, Descriptor descriptor) {
        if (handles.computeIfPresent(file, (same, count) -> count == 1 ? null : count - 1) != null) {
            return;
        }
        try {
            Stat stat = descriptor.stat();
            add(stat.isFile() && stat.links() == 0 ? -stat.size() : 0, 0);
        } catch (Errno e) {
            // A file that cannot be measured stays counted.
        }
    }
}
