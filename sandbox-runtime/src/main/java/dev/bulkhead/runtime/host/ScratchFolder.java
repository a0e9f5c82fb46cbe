package dev.bulkhead.runtime.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A folder that goes when it is closed or, if its process is killed, at the next sweep. Its lock shows that the process lives. */
public final class ScratchFolder implements AutoCloseable {
    private final Path folder;
    private final FolderLock lock;

    private ScratchFolder(Path folder, FolderLock lock) {
        this.folder = folder;
        this.lock = lock;
    }

    public static ScratchFolder create(Path all) throws IOException {
        Folders.createPrivate(all);
        // Another process's sweep can take a folder in the instant before it is locked.
        for (int attempt = 0; attempt < 10; attempt++) {
            Path folder = Files.createTempDirectory(all, ProcessHandle.current().pid() + "-");
            Optional<FolderLock> lock = FolderLock.tryAcquire(folder);
            if (lock.isPresent()) {
                return new ScratchFolder(folder, lock.get());
            }
        }
        throw new IOException("cannot lock a folder in " + all);
    }

    /** Removes what killed processes left. */
    public static void sweep(Path all) throws IOException {
        for (Path folder : Folders.list(all)) {
            Optional<FolderLock> orphaned = FolderLock.tryAcquire(folder);
            if (orphaned.isPresent()) {
                new ScratchFolder(folder, orphaned.get()).close();
            }
        }
    }

    public Path path() {
        return folder;
    }

    public Path newFolder() throws IOException {
        return Files.createTempDirectory(folder, "");
    }

    @Override
    public void close() throws IOException {
        try (lock) {
            Folders.delete(folder);
        }
    }
}
