package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Stat;
import java.util.List;

/** A file or folder that the guest has open. */
final class Handle {
    final Node node;
    final Descriptor descriptor;
    final Stat.Identity identity;
    final boolean writable;

    /** A folder's entries as they were when the guest began to read it. */
    List<Descriptor.Entry> listing = List.of();

    Handle(Node node, Descriptor descriptor, Stat.Identity identity, boolean writable) {
        this.node = node;
        this.descriptor = descriptor;
        this.identity = identity;
        this.writable = writable;
    }
}
