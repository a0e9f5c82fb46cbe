package dev.bulkhead.runtime.jobs;

import dev.bulkhead.runtime.audit.Event;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.runtime.audit.Trail;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A task that runs apart from the calls that look in on it. */
public final class Job {
    /** Clients commonly give up after 60 s, and a call must answer within 45. */
    public static final Duration CALL_PATIENCE = Duration.ofSeconds(40);

    private static final Duration KILL_PATIENCE = Duration.ofSeconds(20);
    private static final long TICK_MILLIS = 50;
    private static final long HEARTBEAT = Duration.ofSeconds(5).toNanos();

    /** After new output, a wait goes on this long, in case the end or more output follows. */
    private static final long SETTLE = Duration.ofSeconds(1).toNanos();

    private final String id;
    private final Task task;
    private final CountDownLatch ended = new CountDownLatch(1);
    private final CompletableFuture<Optional<RuntimeException>> result = new CompletableFuture<>();
    private final long started = System.nanoTime();
    private volatile String status = "";
    private volatile @Nullable RuntimeException failure;
    private @Nullable Thread thread;
    private boolean killed;

    Job(String id, Task task) {
        this.id = id;
        this.task = task;
    }

    void start(Runnable whenEnded) {
        Threads.start(() -> {
            try {
                attach(Thread.currentThread());
                task.run(step -> status = step);
            } catch (InterruptedException e) {
                failure = killedFault();
            } catch (IOException e) {
                failure = wasKilled() ? killedFault() : Fault.storage(e);
            } catch (RuntimeException e) {
                failure = e;
            } finally {
                attach(null);
                whenEnded.run();
                result.complete(Optional.ofNullable(failure));
                ended.countDown();
            }
        });
    }

    private static Fault killedFault() {
        return new Fault(Fault.Code.STOPPED, "The job was killed before it had done anything that lasts.");
    }

    /** The thread is a pool's, so an interrupt must reach it only while it works for this job. */
    private synchronized void attach(@Nullable Thread worker) {
        thread = worker;
        if (worker != null && killed) {
            worker.interrupt();
        }
    }

    private synchronized boolean wasKilled() {
        return killed;
    }

    public String id() {
        return id;
    }

    public Task task() {
        return task;
    }

    /** For a job that outlasts its call: the call's own end cannot tell how it went. */
    public void recordEnd(Trail trail, Scope scope) {
        var unused = result.thenAccept(thrown -> {
            if (!task.isPaused()) {
                trail.keep(new Event(EventType.JOB_END, scope, task.outcome())
                        .with("job", id)
                        .with("outcome", wasKilled() ? "cancelled" : thrown.isPresent() ? "error" : "ok")
                        .withAny(
                                "error",
                                thrown.map(e ->
                                        e instanceof Fault fault ? fault.code().id() : "internal"))
                        .with("millis", (System.nanoTime() - started) / 1_000_000));
            }
        });
    }

    public boolean hasEnded() {
        return ended.getCount() == 0;
    }

    /** Waits, for a call's time at most, for the end or until {@code enough}. If the caller is cancelled, so is the job. */
    public Task.Report awaitOrCancel(BooleanSupplier enough, Consumer<String> progress) throws InterruptedException {
        try {
            return await(CALL_PATIENCE, enough, 0, progress);
        } catch (InterruptedException e) {
            requestStop();
            throw e;
        }
    }

    /** Waits for the end or for new output. */
    public Task.Report awaitNews(Duration patience, Consumer<String> progress) throws InterruptedException {
        return await(patience, task::hasNews, SETTLE, progress);
    }

    public Task.Report kill() throws InterruptedException {
        stop();
        return report();
    }

    /** Returns once the job has ended, or has had its time to. */
    public void stop() throws InterruptedException {
        requestStop();
        var unused = ended.await(KILL_PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
    }

    synchronized void requestStop() {
        if (!killed && thread != null) {
            thread.interrupt();
        }
        killed = true;
    }

    private Task.Report await(Duration patience, BooleanSupplier enough, long linger, Consumer<String> progress)
            throws InterruptedException {
        long start = System.nanoTime();
        long deadline = start + patience.toNanos();
        long toldAt = start;
        String told = "";
        for (long now = start; now < deadline && !ended.await(TICK_MILLIS, TimeUnit.MILLISECONDS); ) {
            now = System.nanoTime();
            if (enough.getAsBoolean()) {
                deadline = Math.min(deadline, now + linger);
            }
            String step = status;
            if ((!step.equals(told) && !step.isEmpty()) || now - toldAt > HEARTBEAT) {
                progress.accept(step.isEmpty() ? "Running" : step);
                told = step;
                toldAt = now;
            }
        }
        return report();
    }

    private Task.Report report() {
        boolean over = hasEnded();
        RuntimeException thrown = failure;
        if (over && thrown != null) {
            throw thrown;
        }
        return task.report(over && !task.isPaused() ? Optional.empty() : Optional.of(id), over ? "" : status);
    }
}
