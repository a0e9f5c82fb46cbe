package dev.bulkhead.runtime.host;

import dev.bulkhead.runtime.fault.Fault;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Background work that no call owns, and that must not outlive what it works for. */
public final class BackgroundTasks implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final Set<Thread> working = new HashSet<>();
    private boolean closed;

    public <T> CompletableFuture<T> submit(Threads.Step<T> step) {
        return Threads.submit("background-task", () -> {
            try {
                enter();
                return step.run();
            } catch (InterruptedException e) {
                throw new Fault(
                        Fault.Code.STOPPED, "The policy has just changed, or the server is stopping. Try again.", e);
            } finally {
                leave();
            }
        });
    }

    private synchronized void enter() throws InterruptedException {
        if (closed) {
            throw new InterruptedException();
        }
        working.add(Thread.currentThread());
    }

    private synchronized void leave() {
        working.remove(Thread.currentThread());
        notifyAll();
    }

    public synchronized boolean isClosed() {
        return closed;
    }

    /** Interrupts the work, and waits for it to tidy up. */
    @Override
    public synchronized void close() {
        closed = true;
        working.forEach(Thread::interrupt);
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        try {
            while (!working.isEmpty() && System.nanoTime() < deadline) {
                TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
