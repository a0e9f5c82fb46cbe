package dev.bulkhead.runtime.mounts;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.Overlay;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * A host folder or file as one tool may use it.
 *
 * @param guard the rules of an operator's mount. A sandbox's own volumes have none.
 * @param layers present for a reviewed mount, and for a volume that shares files with snapshots
 */
public record Share(
        GuestPath at,
        Path host,
        boolean writable,
        DiskUsage diskUsage,
        Limits limits,
        Optional<MountGuard> guard,
        Optional<ShareLayers> layers) {

    /** One of a sandbox's own folders. */
    public static Share of(GuestPath at, Path folder, boolean writable, DiskUsage diskUsage, Limits limits) {
        return new Share(at, folder, writable, diskUsage, limits, Optional.empty(), Optional.empty());
    }

    /** {@code usage} counts the layers' content. */
    public Share layered(ShareLayers over, boolean mayWrite, DiskUsage usage) {
        return new Share(at, host, mayWrite, usage, limits, guard, Optional.of(over));
    }

    /** The real path of a mount's folder. */
    public Path realHost() {
        return guard.orElseThrow().root().real();
    }

    Optional<Overlay> overlay() {
        return layers.map(ShareLayers::overlay);
    }

    /** A volume is opened by its path in the state folder, and a mount by what the server holds. */
    FileTree openRoot() throws IOException {
        if (guard.isEmpty()) {
            return layers.isPresent() ? layers.get().open(this, Optional.empty()) : FileTree.plain(Descriptor.of(host));
        }
        FileTree tree;
        try (Descriptor top = guard.get().root().descriptor()) {
            tree = layers.isPresent() ? layers.get().open(this, Optional.of(top)) : FileTree.plain(top.duplicate());
        }
        try {
            guard.get().attach(tree);
            return tree;
        } catch (IOException | RuntimeException e) {
            tree.close();
            throw e;
        }
    }

    /** Whether a file that git may track is hidden, or protected in a mount that is otherwise writable. */
    boolean withholds(List<String> names, boolean folder) {
        return hides(names) || (writable && guard.isPresent() && guard.get().protects(names, folder));
    }

    public boolean hides(List<String> names) {
        return guard.isPresent() && guard.get().hides(names);
    }

    void requireWritable() throws FileRefusal {
        if (!writable) {
            throw new FileRefusal(Errno.EROFS, at + " is read-only for this tool.");
        }
    }

    /** Call this, and make the change, while holding the lock of the {@link DiskUsage}. */
    public void requireRoom(long moreBytes, int moreFiles) throws IOException {
        String place = guard.isEmpty()
                ? "/workspace with /tmp"
                : layers.isEmpty()
                        ? "What this sandbox has added to mounts"
                        : "What this sandbox keeps for review, with its own files,";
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
