package dev.bulkhead.runtime.host;

import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** The runtime's background threads. Their number is bounded by those who start them. */
public final class Threads {
    private static final ExecutorService WORKERS = Executors.newCachedThreadPool(daemons("bulkhead-worker"));
    private static final ScheduledThreadPoolExecutor TIMER =
            new ScheduledThreadPoolExecutor(1, daemons("bulkhead-timer"));

    static {
        TIMER.setRemoveOnCancelPolicy(true);
    }

    private Threads() {}

    public static void start(Runnable task) {
        WORKERS.execute(task);
    }

    /** Starts a task later, unless the returned future is cancelled first. */
    public static Future<?> after(Duration delay, Runnable task) {
        return TIMER.schedule(() -> start(task), delay.toMillis(), TimeUnit.MILLISECONDS);
    }

    static ThreadFactory daemons(String name) {
        return task -> {
            Thread thread = new Thread(task, name);
            thread.setDaemon(true);
            return thread;
        };
    }
}
