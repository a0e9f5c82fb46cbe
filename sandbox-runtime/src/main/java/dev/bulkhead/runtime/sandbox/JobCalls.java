package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SandboxManifest;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Starts jobs and follows them for calls. A pause that the caller did not ask for does not end a call's wait. */
public final class JobCalls {
    /** After new output, a wait goes on this long, in case the end or more output follows. */
    private static final Duration SETTLE = Duration.ofSeconds(1);

    private static final Duration AFTER_KEYS = Duration.ofSeconds(10);
    private static final String REVOKED = "its token was revoked";

    private final SandboxStore store;
    private final OpenSandboxes openSandboxes;
    private final Jobs<SandboxAddress> jobs;
    private final JobResults results;

    JobCalls(SandboxStore store, OpenSandboxes openSandboxes, Jobs<SandboxAddress> jobs, JobResults results) {
        this.store = store;
        this.openSandboxes = openSandboxes;
        this.jobs = jobs;
        this.results = results;
    }

    /** Returns at the task's end, when it has done {@code enough}, or after a call's time. Cancelling kills the job. */
    Task.Report run(CallContext context, ToolName tool, String id, Task task, Task.Work work, Predicate<Task> enough)
            throws InterruptedException {
        return run(context, tool, id, task, work, enough, Job.CALL_PATIENCE);
    }

    Task.Report run(
            CallContext context,
            ToolName tool,
            String id,
            Task task,
            Task.Work work,
            Predicate<Task> enough,
            Duration patience)
            throws InterruptedException {
        Job job = jobs.start(id, context.address(), context.token(), task, work);
        try {
            job = follow(context, job, patience, enough, Duration.ZERO);
        } catch (InterruptedException e) {
            jobs.find(context.address(), id).ifPresent(current -> current.requestStop(""));
            throw e;
        }
        boolean idGivenOut = false;
        try {
            Task.Report report = job.report();
            idGivenOut = report.job().isPresent();
            return report;
        } finally {
            if (idGivenOut) {
                results.recordEnd(job, context, tool);
            } else {
                jobs.forget(job);
                results.rewrite(context.address(), job);
            }
        }
    }

    /** For a caller that stays for as long as the work takes. Cancelling kills the job, and returns once it has ended. */
    Task.Report runToEnd(CallContext context, String id, Task task, Task.Work work) throws InterruptedException {
        Job job = jobs.start(id, context.address(), context.token(), task, work);
        try {
            while (!job.hasEnded()) {
                job.await(Job.CALL_PATIENCE, running -> false, Duration.ZERO, context.progress());
            }
            return job.report();
        } finally {
            job.stop("");
            jobs.forget(job);
        }
    }

    /** A job that goes on after a pause is a new one under the same id. Returns the latest. */
    Job follow(CallContext context, Job first, Duration patience, Predicate<Task> enough, Duration linger)
            throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        for (Job job = first; ; ) {
            job.await(Duration.ofNanos(deadline - System.nanoTime()), enough, linger, context.progress());
            if (!job.task().isPaused()) {
                return job;
            }
            try (SandboxLease unused =
                    openSandboxes.locks.share(context.address(), Duration.ofNanos(deadline - System.nanoTime()))) {
                Optional<Job> resumed = jobs.find(context.address(), job.id());
                if (resumed.isEmpty()) {
                    return job;
                }
                job = resumed.get();
            } catch (Fault stillBusy) {
                return job;
            }
        }
    }

    /** The sandbox that has this job, be it running, paused or over. */
    public Optional<SandboxAddress> homeOf(Owner owner, String id) throws IOException {
        Optional<SandboxAddress> known = jobs.homeOf(id);
        if (known.isEmpty()) {
            // Its sandbox may be resumed during the search, which takes it off the disk.
            known = findOnDisk(owner, id).or(() -> jobs.homeOf(id));
        }
        return known.filter(home -> home.owner().equals(owner));
    }

    private Optional<SandboxAddress> findOnDisk(Owner owner, String id) throws IOException {
        for (Path folder : store.list(SandboxStore.Kind.SANDBOX, Optional.of(owner))) {
            SandboxAddress address = new SandboxAddress(
                    owner, new SandboxName(folder.getFileName().toString()));
            try {
                if (results.has(address, id)
                        || Hibernation.pausedJobs(new SandboxFolder(folder), SandboxManifest.read(folder))
                                .contains(id)) {
                    return Optional.of(address);
                }
            } catch (IOException | Fault e) {
                // One that cannot be read must not hide the jobs of the others.
            }
        }
        return Optional.empty();
    }

    /** Waits for a job's end or for new output. The context's address is the job's {@linkplain #homeOf home}. */
    public Task.Report await(CallContext context, String id) throws IOException, InterruptedException {
        long start = System.nanoTime();
        Job job = withJob(context, id, found -> {});
        Duration left = Job.CALL_PATIENCE.minusSeconds(5).minusNanos(System.nanoTime() - start);
        return report(context, follow(context, job, left, Task::hasNews, SETTLE));
    }

    /** As {@link #await}, but of new output only a prompt on a terminal ends the wait. */
    public Task.Report awaitEnd(CallContext context, String id, Duration patience)
            throws IOException, InterruptedException {
        long start = System.nanoTime();
        return untilEnd(context, withJob(context, id, found -> {}), patience.minusNanos(System.nanoTime() - start));
    }

    private Task.Report untilEnd(CallContext context, Job job, Duration patience) throws InterruptedException {
        return report(
                context,
                follow(context, job, patience, task -> task.needsAttention() && task.hasNews(), Duration.ZERO));
    }

    /** Empty text closes the job's input. Then it waits for the end if it has {@code patience}, and else briefly. */
    public Task.Report input(CallContext context, String id, String text, Optional<Duration> patience)
            throws IOException, InterruptedException {
        long start = System.nanoTime();
        Job job = withJob(context, id, found -> {
            if (found.hasEnded()) {
                throw new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "This job has ended, so it takes no input. The action wait gives its result.");
            }
            found.task().input(text);
        });
        if (patience.isPresent()) {
            return untilEnd(context, job, patience.get().minusNanos(System.nanoTime() - start));
        }
        if (job.task().hasTerminal()) {
            return report(context, follow(context, job, AFTER_KEYS, Task::needsAttention, Duration.ZERO));
        }
        return report(context, follow(context, job, Duration.ofSeconds(3), Task::hasNews, SETTLE));
    }

    public Task.Report kill(CallContext context, String id) throws IOException, InterruptedException {
        return report(context, withJob(context, id, job -> job.stop("")));
    }

    private Task.Report report(CallContext context, Job job) {
        Task.Report report = job.report();
        if (report.job().isEmpty()) {
            results.rewrite(context.address(), job);
        }
        return report;
    }

    public static Fault noSuchJob() {
        return new Fault(
                Fault.Code.NOT_FOUND,
                "You have no job with that id. A running job is lost with its VM, as when its server is killed. The"
                        + " sandbox tool's action status lists the jobs that are running.");
    }

    interface Action {
        void on(Job job) throws InterruptedException;
    }

    /** Resumes the job's sandbox if it has to. No pause comes between finding the job and the action. */
    private Job withJob(CallContext context, String id, Action action) throws IOException, InterruptedException {
        SandboxAddress home = context.address();
        if (jobs.homeOf(id).isEmpty()) {
            results.read(home, id).ifPresent(result -> jobs.addEnded(id, home, result));
        }
        // One that is over needs no sandbox, and one that cannot be paused may be what a pause is waiting for.
        Optional<Job> free =
                jobs.find(home, id).filter(job -> job.hasEnded() || !job.task().canBePaused());
        if (free.isPresent()) {
            openSandboxes.locks.peek(home).ifPresent(Sandbox::touch);
            action.on(free.get());
            return free.get();
        }
        try (SandboxLease unused = openSandboxes.use(context, false)) {
            Job job = jobs.find(home, id).orElseThrow(JobCalls::noSuchJob);
            if (job.task() instanceof Execution execution) {
                // Running code sees what has changed in its shared folders.
                execution.control((session, group) -> session.refresh());
            }
            action.on(job);
            return job;
        }
    }

    /**
     * Kills the jobs of revoked tokens, and what their calls have left running. It does not wait, and is meant to be
     * repeated: that is how it reaches a sandbox that was paused.
     */
    public void stopWorkOf(Predicate<String> isRevoked) {
        Map<String, Boolean> answers = new HashMap<>();
        Predicate<String> revoked = token -> !token.isEmpty() && answers.computeIfAbsent(token, isRevoked::test);
        jobs.allRunning().stream().filter(job -> revoked.test(job.token())).forEach(job -> job.requestStop(REVOKED));
        for (Sandbox sandbox : openSandboxes.locks.allOpen()) {
            sandbox.vms.executionState().stream()
                    .flatMap(executions -> executions.tokens().stream())
                    .filter(revoked)
                    .forEach(token -> {
                        // What fails here is tried again by the next round, or has lost its VM.
                        var unused = Threads.submit("token-revocation", () -> killProcesses(sandbox, token));
                    });
        }
    }

    private boolean killProcesses(Sandbox sandbox, String token) throws IOException, InterruptedException {
        try (SandboxLease unused = openSandboxes.locks.share(sandbox.address, Duration.ZERO)) {
            // The sandbox may have been resumed since the jobs were looked at, and they are to be told the cause.
            jobs.running(sandbox.address).stream()
                    .filter(job -> job.token().equals(token))
                    .forEach(job -> job.requestStop(REVOKED));
            Optional<ExecutionState> executions = sandbox.vms.executionState();
            if (executions.isPresent() && executions.get().killProcessesOf(token)) {
                sandbox.note("A token was revoked, so the processes that it had started here were killed.");
            }
            return true;
        }
    }
}
