package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.host.ScratchFolder;
import java.io.IOException;
import java.nio.file.Path;

/** A place to build a folder before one rename puts it to use, and to put one that is to be removed. */
public final class StagingFolder implements AutoCloseable {
    private final ScratchFolder scratch;

    StagingFolder(Path all) throws IOException {
        scratch = ScratchFolder.create(all);
    }

    /** It does not exist at first. */
    public Path path() {
        return scratch.path().resolve("draft");
    }

    @Override
    public void close() throws IOException {
        scratch.close();
    }
}
