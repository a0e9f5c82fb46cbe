package dev.bulkhead.runtime.review;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.mounts.ShareLayers;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.Overlay;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Lays a sandbox's changes over a host folder, which is only ever read. */
public final class ReviewLayers implements ShareLayers {
    final ReviewFolder review;
    final DiskUsage usage;
    private final Overlay overlay;

    /** {@code usage} counts the changes, and its lock is held while they are made. */
    public ReviewLayers(ReviewFolder review, Path staging, DiskUsage usage) {
        this.review = review;
        this.usage = usage;
        overlay = new Overlay(staging, usage, false);
    }

    @Override
    public Overlay overlay() {
        return overlay;
    }

    @Override
    public FileTree open(Share share, Optional<Descriptor> host) throws Errno {
        return open(host.orElseThrow(), new FileTree.Observer() {
            @Override
            public void hiding(TreePath lower, OptionalLong copied) throws IOException {
                // Only the renaming of a folder reaches a hidden file. After this error, mv moves what it can see.
                if (share.hides(lower.route().stream().map(FileName::toString).toList())) {
                    throw new Errno(Errno.EXDEV);
                }
                if (copied.isPresent()) {
                    share.requireRoom(copied.getAsLong(), 1);
                }
                if (!lower.stat().isFolder()) {
                    review.originals().add(lower.route(), Originals.fingerprint(lower.descriptor()));
                }
            }

            @Override
            public void hidden(Stat lower, OptionalLong copied) {
                copied.ifPresent(bytes -> usage.add(bytes, 1));
            }
        });
    }

    FileTree open(Descriptor host, FileTree.Observer observer) throws Errno {
        return FileTree.layered(List.of(review.upper()), Optional.of(host), overlay, observer);
    }
}
