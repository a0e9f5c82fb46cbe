package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Stat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A file or folder that the guest has open. */
final class FileHandle {
    final FuseNode node;
    final Descriptor descriptor;
    final Stat.Identity identity;
    final boolean writable;

    /** A folder's entries as they were when the guest began to read it. */
    List<Descriptor.Entry> listing = List.of();

    /** What the guest reads in place of the file's content. See {@link IndexViews}. */
    byte @Nullable [] view;

    /** What the listing or the view has been given of the VM's memory allowance. */
    long bytes;

    FileHandle(FuseNode node, Descriptor descriptor, Stat.Identity identity, boolean writable) {
        this.node = node;
        this.descriptor = descriptor;
        this.identity = identity;
        this.writable = writable;
    }
}
