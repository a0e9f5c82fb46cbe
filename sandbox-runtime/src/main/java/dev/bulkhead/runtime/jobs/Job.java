package dev.bulkhead.runtime.jobs;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A task that runs apart from the calls that look in on it. */
public final class Job {
    /** Clients commonly give up after 60 s, and a call must answer within 45. */
    public static final Duration CALL_PATIENCE = Duration.ofSeconds(40);

    private static final Duration KILL_PATIENCE = Duration.ofSeconds(20);
    private static final long TICK_MILLIS = 50;
    private static final long HEARTBEAT = Duration.ofSeconds(5).toNanos();

    private final String id;
    private final String token;
    private final Task task;
    private final CountDownLatch ended = new CountDownLatch(1);
    private final CompletableFuture<JobResult> outcome = new CompletableFuture<>();
    private final LongSupplier nanoTime;
    private final long started;
    private volatile String status = "";
    private @Nullable JobResult result;
    private @Nullable Thread thread;
    private boolean killed;
    private String killCause = "";
    private boolean recorded;
    private boolean told;

    Job(String id, String token, Task task, LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        started = nanoTime.getAsLong();
        this.id = id;
        this.token = token;
        this.task = task;
    }

    /** A job that ended before this process held its sandbox. */
    static Job endedEarlier(String id, JobResult result) {
        Job job = new Job(id, "", (running, status) -> () -> running, () -> 0);
        job.result = result;
        job.ended.countDown();
        return job;
    }

    void start(Task.Work work, Runnable whenEnded) {
        Threads.start(id, () -> {
            JobResult last = run(work);
            synchronized (this) {
                result = last;
            }
            try {
                whenEnded.run();
                outcome.complete(last);
            } finally {
                ended.countDown();
            }
        });
    }

    private JobResult run(Task.Work work) {
        try {
            try {
                attach(Thread.currentThread());
                work.run(step -> status = step);
            } finally {
                attach(null);
                task.release();
            }
            // A late interrupt must not keep the report from being made.
            Thread.interrupted();
            return new JobResult.Reported(task.report(task.isPaused() ? Optional.of(id) : Optional.empty(), ""));
        } catch (InterruptedException e) {
            return new JobResult.Failed(killedFault());
        } catch (IOException e) {
            return new JobResult.Failed(wasKilled() ? killedFault() : Fault.storage(e));
        } catch (RuntimeException e) {
            return new JobResult.Failed(e);
        } catch (Error e) {
            return new JobResult.Failed(new IllegalStateException("The job failed in the server", e));
        }
    }

    private synchronized Fault killedFault() {
        return new Fault(
                Fault.Code.STOPPED,
                "The job was killed before it had done anything that lasts"
                        + (killCause.isEmpty() ? "." : ", because " + killCause + "."));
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

    /** The id of the stored token that started it, or empty. */
    public String token() {
        return token;
    }

    public Task task() {
        return task;
    }

    /**
     * For a job that outlasts its call, whose own end cannot tell how it went. Whoever waits for the job's end waits
     * for the listener too. Only the first listener is taken, and a job that is paused calls none.
     */
    public void whenEnded(AuditScope scope, Consumer<AuditEvent> listener) {
        synchronized (this) {
            if (recorded) {
                return;
            }
            recorded = true;
        }
        var unused = outcome.thenAccept(last -> {
            if (!task.isPaused()) {
                Optional<String> error = last instanceof JobResult.Failed failed
                        ? Optional.of(
                                failed.cause() instanceof Fault fault
                                        ? fault.code().id()
                                        : "internal")
                        : Optional.empty();
                Optional<String> rule = last instanceof JobResult.Failed failed
                                && failed.cause() instanceof Fault fault
                                && fault.code().isDenial()
                        ? fault.getMessage().lines().findFirst()
                        : Optional.empty();
                listener.accept(new AuditEvent(EventType.JOB_END, scope, task.outcome())
                        .with("job", id)
                        .with("outcome", wasKilled() ? "cancelled" : error.isPresent() ? "error" : "ok")
                        .withAny("error", error)
                        .withAny("allowed", rule.map(given -> false))
                        .withAny("rule", rule)
                        .with("millis", (nanoTime.getAsLong() - started) / 1_000_000));
            }
        });
    }

    public boolean hasEnded() {
        return ended.getCount() == 0;
    }

    /** What the next request would be told, once the job has ended. */
    public synchronized Optional<JobResult> result() {
        return Optional.ofNullable(result);
    }

    /** Whether it has ended by itself, and nobody has been told how. */
    public synchronized boolean hasUnreadResult() {
        return result != null && !killed && !told;
    }

    /** Returns once the job has ended, or has had its time to. {@code cause} is empty if its caller asked for this. */
    public void stop(String cause) throws InterruptedException {
        if (requestStop(cause)) {
            var unused = ended.await(KILL_PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    /** Returns false, and does nothing, on the job's own thread: a job may be the one that clears its sandbox. */
    public synchronized boolean requestStop(String cause) {
        if (Thread.currentThread().equals(thread)) {
            return false;
        }
        if (!killed && result == null) {
            killed = true;
            killCause = cause;
            if (!cause.isEmpty()) {
                task.stoppedBecause(cause);
            }
            if (thread != null) {
                thread.interrupt();
            }
        }
        return true;
    }

    /** Waits for the end, or for {@code linger} after the task has done {@code enough}, or for {@code patience}. */
    public void await(Duration patience, Predicate<Task> enough, Duration linger, Consumer<String> progress)
            throws InterruptedException {
        long start = nanoTime.getAsLong();
        long deadline = start + patience.toNanos();
        long toldAt = start;
        String toldStep = "";
        for (long now = start; now < deadline && !ended.await(TICK_MILLIS, TimeUnit.MILLISECONDS); ) {
            now = nanoTime.getAsLong();
            if (enough.test(task)) {
                deadline = Math.min(deadline, now + linger.toNanos());
            }
            String step = status;
            if ((!step.equals(toldStep) && !step.isEmpty()) || now - toldAt > HEARTBEAT) {
                progress.accept(step.isEmpty() ? "Running" : step);
                toldStep = step;
                toldAt = now;
            }
        }
    }

    /** What has happened since the last report. Throws what the task threw. */
    public Task.Report report() {

        if (!hasEnded()) {
            return task.report(Optional.of(id), status);
        }
        synchronized (this) {
            told = true;
            if (result instanceof JobResult.Reported last) {
                result = new JobResult.Reported(last.report().repeated());
                return last.report();
            }
            throw ((JobResult.Failed) requireNonNull(result)).cause();
        }
    }
}
