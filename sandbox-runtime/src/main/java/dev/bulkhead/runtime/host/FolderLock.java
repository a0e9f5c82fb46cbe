package dev.bulkhead.runtime.host;

import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * An exclusive lock on a folder. It ends with its process, however that ends, and follows the folder
 * through a rename. Unlike the JDK's locks it also holds between threads.
 */
public final class FolderLock implements AutoCloseable {
    private static final int EXCLUSIVE_WITHOUT_WAITING = 2 | 4;
    private static final int UNLOCK = 8;

    private final Descriptor folder;
    private boolean held = true;

    private FolderLock(Descriptor folder) {
        this.folder = folder;
    }

    /** Empty if another holds the lock, or the folder has gone. */
    public static Optional<FolderLock> tryAcquire(Path path) throws IOException {
        try (Descriptor place = Descriptor.of(path)) {
            Descriptor folder = place.open(Descriptor.READ);
            try {
                Descriptor.check(Libc.CALLS.flock(folder.number(), EXCLUSIVE_WITHOUT_WAITING));
                // The last holder may have renamed or removed the folder before it let go.
                try (Descriptor now = Descriptor.of(path)) {
                    if (!now.stat().identity().equals(folder.stat().identity())) {
                        throw new Errno(Errno.ENOENT);
                    }
                }
                return Optional.of(new FolderLock(folder));
            } catch (Errno e) {
                folder.close();
                throw e;
            }
        } catch (Errno e) {
            if (e.number() == Errno.EAGAIN || e.number() == Errno.ENOENT) {
                return Optional.empty();
            }
            throw new IOException("cannot lock " + path + ": " + e.getMessage(), e);
        }
    }

    /** Waits for the lock, and runs {@code onWait} once if it has to. */
    public static FolderLock acquire(Path path, Duration patience, Runnable onWait)
            throws IOException, InterruptedException {
        Optional<FolderLock> lock = tryAcquire(path);
        if (lock.isEmpty()) {
            onWait.run();
        }
        for (long deadline = System.nanoTime() + patience.toNanos(); lock.isEmpty(); lock = tryAcquire(path)) {
            if (System.nanoTime() > deadline) {
                throw new Fault(
                        Fault.Code.BUSY,
                        "Another Bulkhead process has held " + path + " for " + patience.toSeconds()
                                + " s. Wait for it or stop it, then try again.");
            }
            Thread.sleep(50);
        }
        return lock.get();
    }

    @Override
    public synchronized void close() {
        if (held) {
            held = false;
            // A child between fork and exec shares the descriptor, so closing alone may not unlock.
            Libc.CALLS.flock(folder.number(), UNLOCK);
            folder.close();
        }
    }
}
