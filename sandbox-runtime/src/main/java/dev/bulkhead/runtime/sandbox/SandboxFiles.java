package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.mounts.Access;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.OutputFolder;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.mounts.ShareLayers;
import dev.bulkhead.runtime.mounts.VolumeLayers;
import dev.bulkhead.runtime.review.ReviewFolder;
import dev.bulkhead.runtime.review.ReviewLayers;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SharedBases;
import dev.bulkhead.runtime.tree.TreeSize;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** An open sandbox's volumes and reviews, as shares for its VMs, and what they take. */
final class SandboxFiles {
    /** Counts the volumes and the changes under review. Its lock is held during each change to them. */
    final DiskUsage usage;

    private final SandboxFolder layout;
    private final AtomicLong hiddenBytes = new AtomicLong();
    private final Map<Path, ShareLayers> layered = new HashMap<>();
    private final Map<Path, ReviewLayers> reviews = new HashMap<>();

    SandboxFiles(SandboxFolder layout, SharedBases bases, DiskUsage.Quota quota) throws IOException {
        this.layout = layout;
        usage = new DiskUsage(0, 0, quota);
        clearStaging();
        for (Path volume : layout.volumes()) {
            SharedBases.VolumeSize size = bases.measure(layout, volume);
            usage.add(size.shown().bytes(), size.shown().files());
            hiddenBytes.addAndGet(size.hiddenBytes());
            List<Path> layers = bases.layers(layout, volume);
            if (layers.size() > 1) {
                layered.put(volume, new VolumeLayers(layers, layout.staging(), usage, hiddenBytes));
            }
        }
        for (ReviewFolder review : ReviewFolder.in(layout.reviews())) {
            TreeSize size = review.size();
            usage.add(size.bytes(), size.files());
        }
    }

    /** Removes what a killed process left there, unless an operator's copy is at work. */
    private void clearStaging() throws IOException {
        Optional<FolderLock> free = FolderLock.tryAcquire(Folders.createPrivate(layout.staging()));
        if (free.isPresent()) {
            try (FolderLock unused = free.get();
                    Descriptor staging = Descriptor.of(layout.staging())) {
                Folders.empty(staging);
            }
        }
    }

    /** What they take in the state folder. Takes no lock. */
    long bytes() {
        return usage.bytes() + hiddenBytes.get();
    }

    /** All but its mounts. */
    List<Share> ownSharesOf(ToolPolicy tool) {
        List<Share> shares = new ArrayList<>();
        if (tool.workspace() != Access.NONE) {
            shares.add(volume(GuestPath.WORKSPACE, layout.workspace(), tool));
            shares.add(volume(GuestPath.TMP, layout.tmp(), tool));
        }
        if (tool.name().isBuiltIn() && !tool.name().equals(ToolName.WRITE_FILE)) {
            shares.add(Share.of(OutputFolder.AT, layout.output(), false, usage, tool.limits()));
        }
        return shares;
    }

    private Share volume(GuestPath at, Path folder, ToolPolicy tool) {
        Share plain = Share.of(at, folder, tool.workspace().canWrite(), usage, tool.limits());
        return layered.containsKey(folder) ? plain.layered(layered.get(folder), plain.writable(), usage) : plain;
    }

    /** Lays this sandbox's changes over the host's folder. */
    Share underReview(Share share, Mount mount, Policy policy) throws IOException {
        Mount strictest = policy.reviewedMounts().stream()
                .filter(other -> other.host().equals(mount.host()))
                .findFirst()
                .orElse(mount);
        ReviewFolder review = ReviewFolder.of(layout.reviews(), share.realHost());
        synchronized (this) {
            review.prepare(share.realHost(), strictest);
        }
        return share.layered(layersOf(review), mount.access().canWrite(), usage);
    }

    synchronized ReviewLayers layersOf(ReviewFolder review) {
        return reviews.computeIfAbsent(review.folder(), unused -> new ReviewLayers(review, layout.staging(), usage));
    }
}
