package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.execution.CodeRequest;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.ProgramLaunch;
import dev.bulkhead.runtime.execution.Requester;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.packages.InstallReport;
import dev.bulkhead.runtime.packages.Installation;
import dev.bulkhead.runtime.packages.Specifiers;
import dev.bulkhead.runtime.packages.ToolImage;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import java.io.IOException;
import java.util.function.Consumer;

/** The work that runs as a job in a sandbox: code, installs, and calls to hosted servers. */
public final class SandboxTasks {
    private final TenantRuntimes runtimes;
    private final OpenSandboxes openSandboxes;
    private final Jobs<SandboxAddress> jobs;
    private final JobCalls calls;

    SandboxTasks(TenantRuntimes runtimes, OpenSandboxes openSandboxes, Jobs<SandboxAddress> jobs, JobCalls calls) {
        this.runtimes = runtimes;
        this.openSandboxes = openSandboxes;
        this.jobs = jobs;
        this.calls = calls;
    }

    /** Returns when the code has ended, waits at its terminal, has started in the background, or has run for a call's time. */
    public ExecutionReport execute(CallContext context, CodeRequest code) throws InterruptedException {
        Execution execution = Execution.of(
                new Requester(context.tenant(), context.call(), context.token()),
                runtimes.hostServices().unreadInput(),
                code);
        Task.Work work = progress -> {
            if (code.launch().isPresent()) {
                runProgram(context.reportingTo(progress), code, execution);
            } else {
                runCode(context.reportingTo(progress), code, execution);
            }
        };
        return (ExecutionReport) calls.run(
                context,
                code.tool(),
                execution.id(),
                execution,
                work,
                task -> code.background() ? ((Execution) task).hasStarted() : task.needsAttention());
    }

    private void runCode(CallContext context, CodeRequest code, Execution execution)
            throws IOException, InterruptedException {
        try (SandboxLease lease = lease(context)) {
            run(lease, executeVm(lease, context), context, code, execution);
        }
    }

    /** With the sandbox's packages. Give it back with {@link SandboxVms#release}. */
    static ToolSession executeVm(SandboxLease lease, CallContext context) throws IOException, InterruptedException {
        ToolSession session = lease.sandbox().vms.obtain(ToolName.EXECUTE, context);
        try {
            session.useLayers(lease.sandbox().layers(), true);
            return session;
        } catch (IOException e) {
            throw session.lost(e);
        }
    }

    /** Each call of a custom tool has a fresh VM. */
    private void runProgram(CallContext context, CodeRequest code, Execution execution)
            throws IOException, InterruptedException {
        PolicyRuntime runtime = runtimes.of(context.tenant());
        if (!runtime.policy().program(code.tool()).equals(code.launch().map(ProgramLaunch::program))) {
            throw policyChanged();
        }
        ToolImage image = runtime.toolImages().await(code.tool(), context.progress());
        ToolPolicy tool = runtime.policy().tool(code.tool());
        try (SandboxLease lease = leaseFor(tool, context)) {
            run(lease, lease.startVm(tool, image, context), context, code, execution);
        }
    }

    static void run(SandboxLease lease, ToolSession session, CallContext context, CodeRequest code, Execution execution)
            throws IOException, InterruptedException {
        SandboxVms vms = lease.sandbox().vms;
        try (AuditTrail.Stay unused = session.trail().enter(context.call())) {
            lease.drainNotes().forEach(execution::note);
            execution.start(vms.executionStateOf(session), code);
            context.progress().accept("");
            // From here on the sandbox can be paused under the code. An ephemeral VM is never saved.
            if (execution.canBePaused()) {
                lease.release();
            }
            execution.await();
        } finally {
            vms.release(session);
        }
    }

    public InstallReport install(CallContext context, Specifiers wanted) throws InterruptedException {
        Installation installation = runtimes.of(context.tenant())
                .installations()
                .request(wanted, context.scope().withTool(ToolName.INSTALL_PACKAGE.id()));
        return (InstallReport) perform(context, ToolName.INSTALL_PACKAGE.id(), installation, progress -> {
            try (SandboxLease lease = lease(context.reportingTo(progress))) {
                install(lease.sandbox(), installation, progress);
            } catch (Fault fault) {
                installation.recordFailure(fault);
                throw fault;
            }
        });
    }

    private static void install(Sandbox sandbox, Installation installation, Consumer<String> progress)
            throws IOException, InterruptedException {
        sandbox.requireRoomForLayer();
        // Packages must fit the system that they will be loaded into.
        Template template = sandbox.template(sandbox.tool(ToolName.EXECUTE).template(), progress);
        progress.accept("Waiting for an earlier install in this sandbox");
        sandbox.installing.acquire();
        progress.accept("");
        Installation.Base base = new Installation.Base(sandbox.address.owner().id(), template, sandbox.layers());
        try (Installation.Built layer = installation.build(base, sandbox.vms::track, progress)) {
            if (layer.image().isPresent()) {
                sandbox.requireRoomForLayer();
                Threads.toCompletion("add-layer", () -> {
                    sandbox.addLayer(layer.image().get(), installation.asked());
                    return true;
                });
            }
            installation.recordSuccess(layer, sandbox.drainNotes());
        } finally {
            sandbox.installing.release();
        }
    }

    /** Runs work as a job at the context's address, and returns when it has ended or has run for a call's time. */
    public Task.Report perform(CallContext context, String tool, Task task, Task.Work work)
            throws InterruptedException {
        return calls.run(context, new ToolName(tool), Jobs.newId(), task, work, running -> false);
    }

    /** For a custom tool or a hosted server that works in the sandbox. It is refused if the tool's rights have changed. */
    public SandboxLease leaseFor(ToolPolicy tool, CallContext context) throws IOException, InterruptedException {
        SandboxLease lease = lease(context);
        if (!tool.enabled()
                || !tool.equals(lease.sandbox().runtime.policy().tools().get(tool.name()))) {
            lease.close();
            throw policyChanged();
        }
        return lease;
    }

    SandboxLease lease(CallContext context) throws IOException, InterruptedException {
        return lease(context, true);
    }

    SandboxLease lease(CallContext context, boolean create) throws IOException, InterruptedException {
        SandboxLease lease = openSandboxes.use(context, create);
        try {
            // The job was let in before the jobs that were paused in its sandbox had come back.
            jobs.requireWithinLimit(context.address());
            return lease;
        } catch (Fault full) {
            lease.close();
            throw full;
        }
    }

    private static Fault policyChanged() {
        return new Fault(Fault.Code.STOPPED, "The policy has just changed. Nothing was done. Try again.");
    }
}
