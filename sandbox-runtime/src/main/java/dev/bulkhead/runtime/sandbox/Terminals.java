package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.execution.AttachedTerminal;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.execution.Requester;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.TerminalSize;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import java.io.OutputStream;
import java.time.Duration;

/**
 * Terminals that stream to someone, as for {@code sandbox shell}. Each is a job in execute's VM, so it is listed and
 * counted, keeps its sandbox awake, and ends with its token. The caller must have passed the gate as execute.
 */
public final class Terminals {
    private static final Duration COPY_PATIENCE = Duration.ofMinutes(10);

    private final TenantRuntimes runtimes;
    private final OpenSandboxes openSandboxes;
    private final SandboxTasks tasks;
    private final JobCalls calls;

    Terminals(TenantRuntimes runtimes, OpenSandboxes openSandboxes, SandboxTasks tasks, JobCalls calls) {
        this.runtimes = runtimes;
        this.openSandboxes = openSandboxes;
        this.tasks = tasks;
        this.calls = calls;
    }

    /** A terminal for bash code, which can be typed into at once. Nothing starts before {@link #run}. */
    public AttachedTerminal create(CallContext context, String source, TerminalSize size, OutputStream display) {
        return new AttachedTerminal(
                source,
                new Requester(context.tenant(), context.call(), context.token()),
                runtimes.hostServices().unreadInput(),
                size,
                display);
    }

    /** Returns when the code has ended. An interrupt kills it, with all that it started. */
    public ExecutionReport run(CallContext context, AttachedTerminal terminal) throws InterruptedException {
        return (ExecutionReport) calls.runToEnd(context, terminal.id(), terminal, progress -> {
            try (SandboxLease lease = tasks.lease(context.reportingTo(progress))) {
                SandboxVms vms = lease.sandbox().vms;
                ToolSession session = SandboxTasks.executeVm(lease, context.reportingTo(progress));
                try {
                    lease.drainNotes().forEach(terminal::note);
                    terminal.start(vms.executionStateOf(session));
                    progress.accept("");
                    if (terminal.canBePaused()) {
                        lease.release();
                    }
                    while (!terminal.await()) {
                        follow(context.address(), terminal);
                    }
                } finally {
                    vms.release(session);
                }
            }
        });
    }

    /** A snapshot, a fork and a change of policy open the sandbox again. A pause that was asked for must stay one. */
    private void follow(SandboxAddress address, AttachedTerminal terminal) throws InterruptedException {
        try (SandboxLease lease = openSandboxes.locks.share(address, COPY_PATIENCE)) {
            ExecutionState state = lease.open()
                    .flatMap(sandbox -> sandbox.vms.executionState())
                    .orElseThrow(() -> closed("its sandbox was paused or lost its VM"));
            if (state.session().tool().approve()) {
                throw closed("the policy now wants each call of execute approved");
            }
            terminal.follow(state);
        }
    }

    private static Fault closed(String cause) {
        return new Fault(Fault.Code.STOPPED, "The terminal was closed because " + cause + ".");
    }
}
