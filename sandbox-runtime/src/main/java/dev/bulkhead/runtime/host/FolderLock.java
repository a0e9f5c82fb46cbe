package dev.bulkhead.runtime.host;

import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/**
 * An exclusive lock on a folder. It ends with its process, however that ends, and follows the folder
 * through a rename. Unlike the JDK's locks it also holds between threads.
 */
public final class FolderLock implements AutoCloseable {
    private static final int EXCLUSIVE_WITHOUT_WAITING = 2 | 4;
    private static final int UNLOCK = 8;

    /** The folders that this process has locked. Its monitor is held around each change to a lock. */
    private static final Set<Stat.Identity> HELD_HERE = new HashSet<>();

    private final Descriptor folder;
    private final Stat.Identity identity;
    private boolean held = true;

    private FolderLock(Descriptor folder) throws Errno {
        this.folder = folder;
        identity = folder.stat().identity();
        HELD_HERE.add(identity);
    }

    public static boolean isHeldByAnotherProcess(Path path) throws IOException {
        synchronized (HELD_HERE) {
            Optional<FolderLock> free = tryAcquire(path);
            free.ifPresent(FolderLock::close);
            try (Descriptor place = Descriptor.of(path)) {
                return free.isEmpty() && !HELD_HERE.contains(place.stat().identity());
            } catch (Errno gone) {
                return false;
            }
        }
    }

    /** Empty if another holds the lock, or the folder has gone. */
    public static Optional<FolderLock> tryAcquire(Path path) throws IOException {
        synchronized (HELD_HERE) {
            return lock(path);
        }
    }

    private static Optional<FolderLock> lock(Path path) throws IOException {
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
    public void close() {
        synchronized (HELD_HERE) {
            if (held) {
                held = false;
                HELD_HERE.remove(identity);
                // A child between fork and exec shares the descriptor, so closing alone may not unlock.
                Libc.CALLS.flock(folder.number(), UNLOCK);
                folder.close();
            }
        }
    }
}
