package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.FileServer;
import dev.bulkhead.runtime.mounts.HostMounts;
import dev.bulkhead.runtime.mounts.ReviewedProject;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;

/** Starts the VMs of one policy, and ends those that still run when that policy is retired. */
public final class ToolSessions implements AutoCloseable {
    private final HostServices host;
    private final Backends.Drivers drivers;
    private final Egress egress;
    private final HostMounts mounts;
    private final Redaction redaction;
    private final WarmPool pool;
    private final Set<ToolSession> running = new HashSet<>();
    private boolean closed;

    public ToolSessions(Policy policy, HostServices host, Egress egress, HostMounts mounts, Redaction redaction) {
        this.host = host;
        this.egress = egress;
        this.mounts = mounts;
        this.redaction = redaction;
        drivers = host.backends().under(policy);
        pool = new WarmPool(drivers, host.templates(), policy.lifecycle().warmPool());
    }

    /** The tool's mounts, for a plan. {@code written} counts what the VM adds to them. */
    public List<Share> mountsOf(ToolPolicy tool, String tenant, DiskUsage written) throws IOException {
        List<Share> shares = new ArrayList<>();
        for (Mount mount : tool.mounts()) {
            shares.add(share(mount, tool, tenant, written));
        }
        return shares;
    }

    public Share share(Mount mount, ToolPolicy tool, String tenant, DiskUsage written) throws IOException {
        return mounts.share(mount, tool, written, host.mounts().of(tenant));
    }

    public ReviewedProject project(Mount mount, String tenant) throws IOException {
        return mounts.project(mount, host.mounts().of(tenant));
    }

    public ToolSession start(ToolSession.Plan plan, Consumer<String> progress) throws IOException {
        AuditTrail trail = trailFor(plan);
        return open(
                plan,
                trail,
                OptionalInt.empty(),
                () -> new FileServer(
                        plan.shares(), trail, host.mounts().of(plan.scope().tenant())),
                () -> pool.take(plan.template(), plan.tool(), progress),
                () -> {});
    }

    /**
     * Continues from what {@link ToolSession#save} wrote, with the layers that the VM had then.
     *
     * @param beforeConnecting runs last before the guest can reach its shared files and the network
     */
    public ToolSession resume(ToolSession.Plan plan, Path saved, List<Path> layers, Runnable beforeConnecting)
            throws IOException {
        AuditTrail trail = trailFor(plan);
        return open(
                plan,
                trail,
                OptionalInt.of(layers.size()),
                () -> FileServer.load(
                        plan.shares(),
                        saved,
                        trail,
                        host.mounts().of(plan.scope().tenant())),
                () -> drivers.of(plan.tool()).resume(plan.template(), plan.tool(), saved, layers),
                beforeConnecting);
    }

    private AuditTrail trailFor(ToolSession.Plan plan) {
        String id =
                "vm-" + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
        return new AuditTrail(
                host.audit(), plan.scope().withTool(plan.tool().name().id()).inVm(id), redaction::apply);
    }

    private ToolSession open(
            ToolSession.Plan plan,
            AuditTrail trail,
            OptionalInt resumedLayers,
            Threads.Step<FileServer> server,
            Threads.Step<Guest> machine,
            Runnable beforeConnecting)
            throws IOException {
        return Threads.toCompletion("vm-start", () -> {
            host.memory().reserve(plan.scope().tenant(), plan.tool().limits().memory());
            FileServer files = null;
            ToolSession session;
            try {
                files = server.run();
                session = new ToolSession(plan, trail, machine.run(), files, egress, host.usage(), resumedLayers, this);
            } catch (IOException | InterruptedException | RuntimeException e) {
                releaseMemory(plan);
                if (files != null) {
                    files.close();
                }
                throw e;
            }
            if (!add(session)) {
                session.close();
                throw retired();
            }
            var unused = session.agent().ended().thenRun(() -> Threads.start("vm-close", session::close));
            beforeConnecting.run();
            session.connect(resumedLayers.isEmpty());
            return session;
        });
    }

    public static Fault retired() {
        return new Fault(
                Fault.Code.STOPPED,
                "The policy has just changed, or the server is stopping. Nothing was done. Try again.");
    }

    private synchronized boolean add(ToolSession session) {
        return !closed && running.add(session);
    }

    void ended(ToolSession session, ToolSession.Plan plan) {
        releaseMemory(plan);
        synchronized (this) {
            running.remove(session);
        }
    }

    private void releaseMemory(ToolSession.Plan plan) {
        host.memory().release(plan.scope().tenant(), plan.tool().limits().memory());
    }

    LiveOutputs liveOutputs() {
        return host.liveOutputs();
    }

    TenantLimit unreadInput() {
        return host.unreadInput();
    }

    /** What a VM that is saved now must have had, to be resumed for this plan. */
    public String fingerprint(ToolSession.Plan plan, Consumer<String> progress)
            throws IOException, InterruptedException {
        return drivers.of(plan.tool()).fingerprint(plan.template(), plan.tool(), progress);
    }

    /** A folder that is removed when this server ends, however it ends. */
    public Path newScratchFolder() throws IOException, InterruptedException {
        return drivers.qemu().newScratchFolder();
    }

    /** Returns at once. */
    public void fillPool(Template template, ToolPolicy tool) {
        pool.refill(template, tool);
    }

    @Override
    public void close() {
        List<ToolSession> all;
        synchronized (this) {
            closed = true;
            all = List.copyOf(running);
        }
        all.forEach(ToolSession::close);
        pool.close();
    }
}
