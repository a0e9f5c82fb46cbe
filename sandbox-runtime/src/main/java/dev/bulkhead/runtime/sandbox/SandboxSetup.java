package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxManifest;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.session.SandboxOptions;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import java.io.IOException;
import java.util.Optional;

/** Sandboxes that are made on request, with {@link SandboxOptions}, and not by their first use. */
public final class SandboxSetup {
    private final TenantRuntimes runtimes;
    private final SandboxStore store;
    private final OpenSandboxes openSandboxes;

    SandboxSetup(TenantRuntimes runtimes, SandboxStore store, OpenSandboxes openSandboxes) {
        this.runtimes = runtimes;
        this.store = store;
        this.openSandboxes = openSandboxes;
    }

    /** Makes an empty sandbox, once its template is there. */
    public void create(CallContext context, SandboxOptions options) throws IOException, InterruptedException {
        PolicyRuntime runtime = runtimes.of(context.tenant());
        String template =
                options.appliedTo(runtime.policy().tool(ToolName.EXECUTE)).template();
        runtime.templates().await(template, Job.CALL_PATIENCE, context.progress());
        openSandboxes.diskQuota.require(context.tenant(), 1);
        if (!store.create(context.address(), manifest -> manifest.options = options)) {
            throw SandboxLifecycle.taken(SandboxStore.Kind.SANDBOX, context.address());
        }
    }

    /** Gives a sandbox these options. If they are others than it had, its connections end. */
    public void configure(SandboxAddress address, SandboxOptions options) throws IOException, InterruptedException {
        if (openSandboxes
                .locks
                .peek(address)
                .filter(open -> open.options().equals(options))
                .isPresent()) {
            return;
        }
        try (SandboxLease lease = openSandboxes.exclusive(address, "given new options")) {
            Optional<Sandbox> open = lease.open();
            if (open.isPresent()) {
                try {
                    open.get().setOptions(options);
                } finally {
                    open.get()
                            .vms
                            .executionState()
                            .ifPresent(state -> state.session().network().endConnections());
                }
            } else {
                openSandboxes.requireOwned(lease);
                SandboxManifest manifest = openSandboxes.readUnexpired(address);
                manifest.options = options;
                manifest.write(store.folder(SandboxStore.Kind.SANDBOX, address));
            }
        }
    }

    /** Resumes or starts execute's VM, so that a host which cannot run it says so now. */
    public void start(CallContext context) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context, false)) {
            lease.sandbox().vms.release(SandboxTasks.executeVm(lease, context));
        }
    }

    /** What execute's VM uses now. */
    public SandboxLoad load(CallContext context) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context, false)) {
            ToolSession session = SandboxTasks.executeVm(lease, context);
            try {
                return SandboxLoad.measure(session, lease.sandbox().files.bytes());
            } catch (IOException e) {
                throw session.lost(e);
            } finally {
                lease.sandbox().vms.release(session);
            }
        }
    }
}
