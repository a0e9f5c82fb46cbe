package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.egress.ToolNetwork;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.mounts.FileServer;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.usage.UsageLog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** One tool's VM, with just the files and the network that the policy gives that tool. */
public final class ToolSession implements AutoCloseable {
    /**
     * What a session is made from.
     *
     * @param services what the host itself serves to the VM, by made-up host name
     * @param scope whose the VM is, and the call that starts it
     */
    public record Plan(
            ToolPolicy tool,
            Template template,
            List<Share> shares,
            Map<String, Consumer<GuestConnection>> services,
            AuditScope scope,
            Supplier<SandboxOptions> options) {
        public Plan(
                ToolPolicy tool,
                Template template,
                List<Share> shares,
                Map<String, Consumer<GuestConnection>> services,
                AuditScope scope) {
            this(tool, template, shares, services, scope, () -> SandboxOptions.NONE);
        }
    }

    private final ToolSessions owner;
    private final Plan plan;
    private final Guest vm;
    private final FileServer files;
    private final ToolNetwork network;
    private final AuditTrail trail;
    private final VmAccounting record;
    private final CacheRefresh caches;
    private final Object closing = new Object();
    private final AtomicBoolean toldOfLimits = new AtomicBoolean();
    private boolean closed;
    private int layerCount;

    ToolSession(
            Plan plan,
            AuditTrail trail,
            Guest vm,
            FileServer files,
            Egress egress,
            UsageLog usage,
            OptionalInt resumedLayers,
            ToolSessions owner) {
        this.owner = owner;
        this.plan = plan;
        this.trail = trail;
        this.vm = vm;
        this.files = files;
        caches = new CacheRefresh(
                vm.agent(),
                files,
                !Set.of(ToolName.READ_FILE, ToolName.WRITE_FILE)
                        .contains(plan.tool().name()));
        layerCount = resumedLayers.orElse(0);
        network = egress.open(plan.tool(), plan.services(), trail);
        network.limitBy(() -> plan.options().get().network());
        record = new VmAccounting(trail, usage, plan, vm, network);
        packageCache().ifPresent(cache -> cache.recordTo(trail));
        record.started(resumedLayers.isPresent());
    }

    /** A VM is {@code untouched} if no caller's code has run in it. */
    void connect(boolean untouched) throws InterruptedException {
        try {
            agent().connect(network);
            agent().serveFuse(files);
            agent().prepare(tool().limits().processes(), options().withHome(files.bindings()));
            if (packageCache().isPresent()) {
                packageCache().get().learnClientDefaults(agent(), untouched);
            }
        } catch (IOException e) {
            close();
            throw e instanceof AgentFailure
                    ? new Fault(
                            Fault.Code.HOST_NOT_READY,
                            "The " + tool().name().id() + " VM could not be set up: " + e.getMessage()
                                    + ". A mount inside a read-only folder needs its place to exist there already.",
                            e)
                    : lost(e);
        }
    }

    public ToolPolicy tool() {
        return plan.tool();
    }

    public SandboxOptions options() {
        return plan.options().get();
    }

    public LiveOutputs liveOutputs() {
        return owner.liveOutputs();
    }

    public Template template() {
        return plan.template();
    }

    public Agent agent() {
        return vm.agent();
    }

    public Guest vm() {
        return vm;
    }

    public ToolNetwork network() {
        return network;
    }

    /** As {@link HostServices#unreadInput}. */
    public TenantLimit unreadInput() {
        return owner.unreadInput();
    }

    public AuditTrail trail() {
        return trail;
    }

    /** Makes the guest see what the host and the other VMs have changed in its shared folders. */
    public void refresh() throws IOException, InterruptedException {
        caches.beforeCall();
    }

    /**
     * Gives the VM those of a sandbox's layers that it does not have yet.
     *
     * @param apply whether they become part of the running system, or are only mounted
     */
    public synchronized void useLayers(List<Path> layers, boolean apply) throws IOException {
        if (layers.size() <= layerCount) {
            return;
        }
        List<Path> missing = layers.subList(layerCount, layers.size());
        try {
            layerCount += Threads.toCompletion("vm-layers", () -> {
                List<Agent.Extent> extents = new ArrayList<>();
                for (Path layer : missing) {
                    extents.add(vm.attach(layer));
                }
                agent().addLayers(extents, apply);
                return extents.size();
            });
        } catch (IOException e) {
            agent().end("its packages could not be loaded (" + e.getMessage() + ")");
            throw e;
        }
    }

    public synchronized int layerCount() {
        return layerCount;
    }

    /** What the host has refused this VM since the last call, as sentences for a result. The first also names the limits that do not hold. */
    public List<String> drainRefusals() {
        List<String> refusals = new ArrayList<>(files.drainNotes());
        if (!toldOfLimits.getAndSet(true)) {
            refusals.addAll(vm.unenforced());
        }
        refusals.addAll(network.drainDenials());
        packageCache().ifPresent(cache -> refusals.addAll(cache.drainProblems()));
        return refusals;
    }

    public Optional<CacheSession> packageCache() {
        return plan.services().get(Template.CACHE_HOST) instanceof CacheSession cache
                ? Optional.of(cache)
                : Optional.empty();
    }

    /** Why the VM has ended, if it has. */
    public Optional<String> ending() {
        return Optional.ofNullable(agent().ended().getNow(null));
    }

    /** Ends the session after a failure to reach its agent, and says what that means to the caller. */
    public Fault lost(IOException cause) {
        agent().end(String.valueOf(cause.getMessage()));
        String reason = ending().orElse("");
        close();
        return new Fault(
                Fault.Code.VM_FAILED,
                "The " + tool().name().id() + " VM ended: " + reason
                        + ". Its processes are lost. Shared files and installed packages are intact, and the next call"
                        + " starts a new VM.",
                cause);
    }

    /** Writes the VM, whose agent must be suspended, and its file tables. The VM stays stopped. */
    public void save(Path folder) throws IOException {
        vm.save(folder);
        caches.save(folder);
    }

    /** Goes on after a {@link #save} that is not going to be used. */
    public void proceed() throws IOException, InterruptedException {
        vm.proceed();
        agent().resume();
        connect(false);
    }

    /** {@code reason} is what callers and the audit log are told, unless the VM has ended already. */
    public void close(String reason) {
        agent().end(reason);
        close();
    }

    /** Waits for a close that another thread has begun. */
    @Override
    public void close() {
        vm.close();
        synchronized (closing) {
            if (!closed) {
                closed = true;
                network.close();
                files.close();
                record.ended(ending().orElse(""));
                owner.ended(this, plan);
            }
        }
    }
}
