package dev.bulkhead.runtime.mounts;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * A host folder or file as one tool may use it.
 *
 * @param guard the rules of an operator's mount. A sandbox's own volumes have none.
 */
public record Share(
        GuestPath at, Path host, boolean writable, DiskUsage diskUsage, Limits limits, Optional<MountGuard> guard) {

    /** A volume is opened by its path in the state folder, and a mount by what the server holds. */
    Descriptor openRoot() throws IOException {
        if (guard.isEmpty()) {
            return Descriptor.of(host);
        }
        Descriptor top = guard.get().root().descriptor();
        try {
            guard.get().attach(top);
            return top;
        } catch (IOException | RuntimeException e) {
            top.close();
            throw e;
        }
    }

    /** Whether a file that git may track is hidden, or protected in a mount that is otherwise writable. */
    boolean withholds(List<String> names, boolean folder) {
        return hides(names) || (writable && guard.isPresent() && guard.get().protects(names, folder));
    }

    boolean hides(List<String> names) {
        return guard.isPresent() && guard.get().hides(names);
    }

    void requireWritable() throws FileRefusal {
        if (!writable) {
            throw new FileRefusal(Errno.EROFS, at + " is read-only for this tool.");
        }
    }

    /** Call this, and make the change, while holding the lock of the {@link DiskUsage}. */
    void requireRoom(long moreBytes, int moreFiles) throws FileRefusal {
        String place = guard.isPresent() ? "What this sandbox has added to mounts" : "/workspace with /tmp";
        ByteSize disk = limits.disk();
        if (moreBytes > 0 && moreBytes > disk.bytes() - diskUsage.bytes()) {
            throw new FileRefusal(
                    Errno.ENOSPC, place + " reached the disk limit of " + disk + " (limits.disk). Delete some files.");
        }
        Optional<String> overQuota = moreBytes > 0 ? diskUsage.quota().obstacle(moreBytes) : Optional.empty();
        if (overQuota.isPresent()) {
            throw new FileRefusal(Errno.ENOSPC, overQuota.get());
        }
        if (moreFiles > 0 && diskUsage.files() + moreFiles > limits.files()) {
            throw new FileRefusal(
                    Errno.ENOSPC,
                    place + " reached the limit of " + limits.files() + " files (limits.files). Delete some files.");
        }
    }
}
