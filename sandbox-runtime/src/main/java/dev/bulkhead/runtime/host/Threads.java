package dev.bulkhead.runtime.host;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** The runtime's background threads. Their number is bounded by those who start them. */
public final class Threads {
    private static final String IDLE = "idle-worker";
    private static final ExecutorService WORKERS = Executors.newCachedThreadPool(daemons(IDLE));
    private static final ScheduledThreadPoolExecutor TIMER = new ScheduledThreadPoolExecutor(1, daemons("timer"));

    static {
        TIMER.setRemoveOnCancelPolicy(true);
    }

    private Threads() {}

    /** The thread has the name for as long as it runs the task, so that a thread dump says what each is doing. */
    public static void start(String name, Runnable task) {
        WORKERS.execute(() -> {
            Thread.currentThread().setName(name);
            try {
                task.run();
            } finally {
                Thread.currentThread().setName(IDLE);
            }
        });
    }

    /** Starts a task later, unless the returned future is cancelled first. */
    public static Future<?> after(String name, Duration delay, Runnable task) {
        return TIMER.schedule(() -> start(name, task), delay.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** A step that can fail in the usual ways. */
    public interface Step<T> {
        T run() throws IOException, InterruptedException;
    }

    public static <T> CompletableFuture<T> submit(String name, Step<T> step) {
        CompletableFuture<T> result = new CompletableFuture<>();
        start(name, () -> {
            try {
                result.complete(step.run());
            } catch (IOException | InterruptedException | RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }

    /** Runs a bounded step that must not be left half done. A cancellation takes effect after it. */
    public static <T> T toCompletion(String name, Step<T> step) throws IOException {
        return outcome(submit(name, step));
    }

    /** Waits without regard to interrupts, and throws what the step threw. */
    public static <T> T outcome(CompletableFuture<T> result) throws IOException {
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof RuntimeException unchecked) {
                throw unchecked;
            }
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        }
    }

    static ThreadFactory daemons(String name) {
        return task -> {
            Thread thread = new Thread(task, name);
            thread.setDaemon(true);
            return thread;
        };
    }
}
