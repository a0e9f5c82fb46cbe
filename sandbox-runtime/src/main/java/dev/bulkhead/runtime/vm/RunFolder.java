package dev.bulkhead.runtime.vm;

import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** One server's sockets and scratch disks. Its lock tells other servers that the owner lives. */
final class RunFolder implements AutoCloseable {
    private final Path folder;
    private final FolderLock lock;

    private RunFolder(Path folder, FolderLock lock) {
        this.folder = folder;
        this.lock = lock;
    }

    static RunFolder create(Path all) throws IOException {
        Folders.createPrivate(all);
        // Another server's sweep can take a folder in the instant before it is locked.
        for (int attempt = 0; attempt < 10; attempt++) {
            Path folder = Files.createTempDirectory(all, ProcessHandle.current().pid() + "-");
            Optional<FolderLock> lock = FolderLock.tryAcquire(folder);
            if (lock.isPresent()) {
                return new RunFolder(folder, lock.get());
            }
        }
        throw new IOException("cannot lock a folder in " + all);
    }

    /** Removes what killed servers left. */
    static void sweep(Path all) throws IOException {
        for (Path folder : Folders.list(all)) {
            Optional<FolderLock> orphaned = FolderLock.tryAcquire(folder);
            if (orphaned.isPresent()) {
                new RunFolder(folder, orphaned.get()).close();
            }
        }
    }

    Path newFolder() throws IOException {
        return Files.createTempDirectory(folder, "vm-");
    }

    @Override
    public void close() throws IOException {
        try (lock) {
            Folders.delete(folder);
        }
    }
}
