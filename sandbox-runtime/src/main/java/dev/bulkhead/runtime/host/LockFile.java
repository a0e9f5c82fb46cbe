package dev.bulkhead.runtime.host;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A brief turn among threads and processes. Unlike {@link FolderLock} it loads no native library and waits in
 * microseconds, and an interrupt takes effect only after it.
 */
public final class LockFile {
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final long FIRST_PAUSE_NANOS = 20_000;
    private static final long LONGEST_PAUSE_NANOS = 1_000_000;

    // The kernel's lock is the process's, and ends when any descriptor of the file is closed. Many paths can lead to
    // one file, so threads take turns by its name alone.
    private static final Map<String, ReentrantLock> THREADS = new ConcurrentHashMap<>();

    private LockFile() {}

    /** What is done during a turn. */
    public interface Work<T> {
        T run() throws IOException;
    }

    /** Makes the file and its folder if they are missing. */
    public static <T> T holding(Path file, Work<T> work) throws IOException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        ReentrantLock threads = THREADS.computeIfAbsent(file.getFileName().toString(), name -> new ReentrantLock());
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    if (threads.tryLock(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                        break;
                    }
                    throw busy(file);
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
            try (FileChannel channel = open(file)) {
                // Not lock(), which has no deadline and closes the channel on an interrupt.
                for (long pause = FIRST_PAUSE_NANOS;
                        channel.tryLock() == null;
                        pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS)) {
                    if (System.nanoTime() - deadline > 0) {
                        throw busy(file);
                    }
                    interrupted |= Thread.interrupted();
                    LockSupport.parkNanos(pause);
                }
                return work.run();
            } finally {
                threads.unlock();
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private static FileChannel open(Path file) throws IOException {
        try {
            return FileChannel.open(file, Set.of(CREATE, WRITE), PrivateFiles.MODE);
        } catch (NoSuchFileException e) {
            Folders.createPrivate(requireNonNull(file.getParent()));
            return FileChannel.open(file, Set.of(CREATE, WRITE), PrivateFiles.MODE);
        }
    }

    private static IOException busy(Path file) {
        return new IOException(file + " has been locked for " + PATIENCE.toSeconds()
                + " s, perhaps by a Bulkhead process that is suspended");
    }
}
