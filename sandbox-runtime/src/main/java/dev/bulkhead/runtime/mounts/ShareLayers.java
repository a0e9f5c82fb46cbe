package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.Overlay;
import java.io.IOException;
import java.util.Optional;

/** What makes a share a tree of several layers. */
public interface ShareLayers {
    /** {@code host} is a mount's folder, which stays the caller's. */
    FileTree open(Share share, Optional<Descriptor> host) throws IOException;

    Overlay overlay();
}
