package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.SparseFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/**
 * A VM's read-only disk of package layers. A microVM cannot be given a new disk while it runs, so it
 * starts with a large empty one that the host fills. The same layers always land in the same places.
 */
final class LayersDisk {
    private static final long CAPACITY = 256L << 30;
    private static final long ALIGNMENT = 1 << 20;

    private final Path file;
    private long end = ALIGNMENT;

    LayersDisk(Path file) throws IOException {
        this.file = file;
        SparseFiles.create(file, CAPACITY);
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
    }

    Agent.Extent add(Path image) throws IOException {
        Agent.Extent extent = new Agent.Extent(end, Files.size(image));
        if (extent.size() > CAPACITY - end) {
            throw new IOException("its packages take more than " + (CAPACITY >> 30) + " GiB");
        }
        SparseFiles.copyInto(image, file, extent.offset());
        end += (extent.size() / ALIGNMENT + 1) * ALIGNMENT;
        return extent;
    }
}
