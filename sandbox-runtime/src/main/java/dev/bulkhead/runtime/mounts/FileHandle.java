package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.Stat;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A file or folder that the guest has open. */
final class FileHandle {
    final FuseNode node;
    Descriptor descriptor;
    Stat.Identity identity;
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

    /** Moves on from a lower file to its copy, once another handle has made one, so that it sees what is written. */
    void followCopy() {
        Optional<Stat.Identity> copy = node.share.overlay().flatMap(overlay -> overlay.copyOf(identity));
        if (copy.isEmpty() || writable) {
            return;
        }
        try (OpenPath place = node.locate()) {
            if (place.stat().identity().equals(copy.get())) {
                Descriptor opened = OwnerAccess.open(place.descriptor(), Descriptor.READ);
                node.share.diskUsage().closing(identity, descriptor);
                descriptor.close();
                descriptor = opened;
                identity = copy.get();
                node.share.diskUsage().opened(identity);
            }
        } catch (Errno e) {
            // The copy has gone, and this keeps the file that it had.
        }
    }

    /** A lower file keeps its name on the host when the guest removes it. */
    boolean isNameless() throws Errno {
        return descriptor.stat().links() == 0
                || (!writable
                        && node.share
                                .overlay()
                                .filter(overlay -> overlay.wasRemoved(identity))
                                .isPresent());
    }
}
