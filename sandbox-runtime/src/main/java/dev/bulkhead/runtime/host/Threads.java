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

    /** A step that can fail in the usual ways. */
    public interface Step<T> {
        T run() throws IOException, InterruptedException;
    }

    public static <T> CompletableFuture<T> submit(Step<T> step) {
        CompletableFuture<T> result = new CompletableFuture<>();
        start(() -> {
            try {
                result.complete(step.run());
            } catch (IOException | InterruptedException | RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }

    /** Runs a bounded step that must not be left half done. A cancellation takes effect after it. */
    public static <T> T toCompletion(Step<T> step) throws IOException {
        return outcome(submit(step));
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
