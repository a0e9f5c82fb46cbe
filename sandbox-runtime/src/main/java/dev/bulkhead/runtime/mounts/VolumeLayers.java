package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.Overlay;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;

/** A volume that lies over bases, which it shares with snapshots and forks. */
public final class VolumeLayers implements ShareLayers, FileTree.Observer {
    private final List<Path> folders;
    private final DiskUsage usage;
    private final Overlay overlay;
    private final AtomicLong hiddenBytes;

    /**
     * @param folders the volume's own, and then its bases from the newest
     * @param hiddenBytes counts what the bases hold that the volume no longer shows
     */
    public VolumeLayers(List<Path> folders, Path staging, DiskUsage usage, AtomicLong hiddenBytes) {
        this.folders = List.copyOf(folders);
        this.usage = usage;
        this.hiddenBytes = hiddenBytes;
        overlay = new Overlay(staging, usage, true);
    }

    @Override
    public FileTree open(Share share, Optional<Descriptor> host) throws Errno {
        return FileTree.layered(folders, Optional.empty(), overlay, this);
    }

    @Override
    public Overlay overlay() {
        return overlay;
    }

    @Override
    public void hidden(Stat lower, OptionalLong copied) {
        long size = lower.isFile() ? lower.size() : 0;
        usage.add(copied.orElse(0) - size, copied.isPresent() ? 0 : -1);
        hiddenBytes.addAndGet(size);
    }
}
