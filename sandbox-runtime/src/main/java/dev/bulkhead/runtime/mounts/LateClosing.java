package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.tree.TreePath;
import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Closes removed files on another thread. A file system frees a file's blocks when its last descriptor goes, and one that
 * is mounted with {@code discard} then waits for the disk, for far longer than the rest of a removal takes.
 */
final class LateClosing {
    /** For the whole process. Beyond this, whoever removes a file waits for it. */
    private static final int MAX_WAITING = 512;

    private static final BlockingQueue<TreePath> WAITING = new ArrayBlockingQueue<>(MAX_WAITING);
    private static final AtomicBoolean DUE = new AtomicBoolean();

    private LateClosing() {}

    static void close(TreePath removed) {
        if (!WAITING.offer(removed)) {
            removed.close();
        } else if (DUE.compareAndSet(false, true)) {
            var unused = Threads.after("file-close", Duration.ofMillis(10), LateClosing::closeAll);
        }
    }

    private static void closeAll() {
        do {
            for (TreePath next = WAITING.poll(); next != null; next = WAITING.poll()) {
                next.close();
            }
            DUE.set(false);
        } while (!WAITING.isEmpty() && DUE.compareAndSet(false, true));
    }
}
