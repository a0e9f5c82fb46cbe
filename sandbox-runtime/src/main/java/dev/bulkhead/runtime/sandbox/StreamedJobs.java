package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.CodeRequest;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.execution.Requester;
import dev.bulkhead.runtime.execution.Streamed;
import dev.bulkhead.runtime.execution.StreamedJob;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.TerminalSize;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.session.HostServices;
import dev.bulkhead.runtime.session.LiveOutputs;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Jobs of execute whose output goes to those who follow it as it comes, and into no report. In all else they are
 * ordinary jobs: they are counted, outlast a pause, and end with their token. The caller must have passed the gate as
 * execute.
 */
public final class StreamedJobs {
    /** A job's own time-out ends the wait before this does. */
    private static final Duration UNTIL_ITS_END = Duration.ofDays(3650);

    private final HostServices host;
    private final OpenSandboxes openSandboxes;
    private final Jobs<SandboxAddress> jobs;
    private final SandboxTasks tasks;
    private final JobCalls calls;

    StreamedJobs(
            HostServices host,
            OpenSandboxes openSandboxes,
            Jobs<SandboxAddress> jobs,
            SandboxTasks tasks,
            JobCalls calls) {
        this.host = host;
        this.openSandboxes = openSandboxes;
        this.jobs = jobs;
        this.tasks = tasks;
        this.calls = calls;
    }

    /**
     * Returns when the code has ended, its sandbox stays paused, or the follower has left. A command then goes on, and a
     * cell is interrupted.
     */
    public ExecutionReport run(CallContext context, CodeRequest code, LiveOutputs.Follower follower)
            throws InterruptedException {
        Execution execution = Execution.of(
                new Requester(context.tenant(), context.call(), context.token()), host.unreadInput(), code);
        Task.Work work = progress -> {
            try (SandboxLease lease = tasks.lease(context, false)) {
                requireOptions(lease.sandbox());
                SandboxTasks.run(lease, SandboxTasks.executeVm(lease, context), context, code, execution);
            }
        };
        host.liveOutputs().add(execution.id(), follower);
        try {
            ExecutionReport report = (ExecutionReport) calls.run(
                    context,
                    ToolName.EXECUTE,
                    execution.id(),
                    execution,
                    work,
                    task -> !follower.stays(),
                    UNTIL_ITS_END);
            Optional<Job> left = jobs.find(context.address(), execution.id());
            if (left.isPresent() && code.streamed().orElseThrow() instanceof Streamed.Cell) {
                left.get().stop("");
            }
            return report;
        } finally {
            host.liveOutputs().remove(execution.id(), follower);
        }
    }

    private static void requireOptions(Sandbox sandbox) {
        if (!sandbox.options().userHome()) {
            throw new Fault(
                    Fault.Code.STOPPED,
                    "Nothing was run: the sandbox has lost the options that it was made with, by a restore or by damage. Connect to it again.");
        }
    }

    /** As {@link #run}, for a command that runs already. Its earlier output is not repeated. */
    public ExecutionReport follow(CallContext context, int pid, LiveOutputs.Follower follower)
            throws IOException, InterruptedException {
        Job job = with(context, pid, found -> {});
        follower.started(pid);
        host.liveOutputs().add(job.id(), follower);
        try {
            return (ExecutionReport) calls.follow(context, job, UNTIL_ITS_END, task -> !follower.stays(), Duration.ZERO)
                    .report();
        } finally {
            host.liveOutputs().remove(job.id(), follower);
        }
    }

    /** The commands that run, oldest first. */
    public List<StreamedJob> commands(CallContext context) throws IOException, InterruptedException {
        try (SandboxLease unused = openSandboxes.use(context, false)) {
            return jobs.running(context.address()).stream()
                    .flatMap(job -> commandOf(job).stream())
                    .toList();
        }
    }

    /** No bytes close the input. */
    public void input(CallContext context, int pid, byte[] bytes) throws IOException, InterruptedException {
        with(context, pid, job -> {
            Execution execution = (Execution) job.task();
            execution.control((session, group) -> session.refresh());
            execution.input(bytes);
        });
    }

    public void resize(CallContext context, int pid, TerminalSize size) throws IOException, InterruptedException {
        with(
                context,
                pid,
                job -> ((Execution) job.task())
                        .control((session, group) -> session.agent().resize(group, size)));
    }

    /** Sends SIGTERM. */
    public void terminate(CallContext context, int pid) throws IOException, InterruptedException {
        with(
                context,
                pid,
                job -> ((Execution) job.task())
                        .control((session, group) -> session.agent().terminate(group)));
    }

    /** Kills the command and all that it started. */
    public void kill(CallContext context, int pid) throws IOException, InterruptedException {
        with(context, pid, job -> job.stop(""));
    }

    /** Ends a context's interpreter. Its next cell gets a new one. */
    public void endContext(CallContext context, String id) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context, false)) {
            Optional<ExecutionState> state = lease.sandbox().vms.executionState();
            if (state.isPresent()) {
                state.get().endContext(id);
            }
        }
    }

    private Job with(CallContext context, int pid, JobCalls.Action action) throws IOException, InterruptedException {
        try (SandboxLease unused = openSandboxes.use(context, false)) {
            Job job = jobs.running(context.address()).stream()
                    .filter(running -> commandOf(running)
                            .filter(command -> command.pid() == pid)
                            .isPresent())
                    .findFirst()
                    .orElseThrow(StreamedJobs::noSuchCommand);
            action.on(job);
            return job;
        }
    }

    public static Fault noSuchCommand() {
        return new Fault(Fault.Code.NOT_FOUND, "No such command runs in this sandbox. It may have ended.");
    }

    private static Optional<StreamedJob> commandOf(Job job) {
        return job.task() instanceof Execution execution
                ? execution.streamed().filter(StreamedJob::isCommand)
                : Optional.empty();
    }
}
