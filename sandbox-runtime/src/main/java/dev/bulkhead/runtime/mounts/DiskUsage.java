package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Stat;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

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

    public DiskUsage(long bytes, long files, Quota quota) {
        this.quota = quota;
        this.bytes = bytes;
        this.files = files;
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

    public synchronized void add(long moreBytes, long moreFiles) {
        bytes = Math.max(0, bytes + moreBytes);
        files = Math.max(0, files + moreFiles);
    }

    /** A name has gone. {@code before} describes its file just before that. */
    synchronized void removed(Stat before) {
        boolean freed = before.isFile() && before.links() == 1 && !handles.containsKey(before.identity());
        add(freed ? -before.size() : 0, -1);
    }

    public synchronized boolean isOpen(Stat.Identity file) {
        return handles.containsKey(file);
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
