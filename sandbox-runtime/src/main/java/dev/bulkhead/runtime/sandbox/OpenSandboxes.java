package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.sandbox.SandboxState.Move;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SandboxManifest;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.sandbox.store.SandboxStore.Kind;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Gives out leases, and makes the {@linkplain SandboxState moves} that take a sandbox into this process and out again. */
final class OpenSandboxes {
    private static final System.Logger LOG = System.getLogger(OpenSandboxes.class.getName());
    /** How long an exclusive lease waits for calls to end, and for another exclusive lease. */
    private static final Duration FOR_CALLS = Duration.ofSeconds(10);

    private static final Duration FOR_ANOTHER = Duration.ofSeconds(25);
    private static final String POLICY_CHANGED = "the policy changed";
    private static final String EXPIRED = "its sandbox expired";

    /** Runs as each sandbox is opened, before its VM is resumed. */
    interface Listener {
        void opening(Sandbox sandbox) throws IOException;
    }

    final SandboxLocks locks = new SandboxLocks(System::nanoTime);
    final DiskQuota diskQuota;
    private final TenantRuntimes runtimes;
    private final SandboxStore store;
    private final Jobs<SandboxAddress> jobs;
    private final Hibernation hibernation;
    private final Listener listener;
    private volatile boolean closed;

    OpenSandboxes(
            TenantRuntimes runtimes,
            SandboxStore store,
            Jobs<SandboxAddress> jobs,
            JobResults results,
            Listener listener) {
        this.runtimes = runtimes;
        this.store = store;
        this.jobs = jobs;
        this.listener = listener;
        hibernation = new Hibernation(store, jobs, results);
        diskQuota = new DiskQuota(runtimes::quotasOf, store, locks);
    }

    /** A call's shared lease. It opens, resumes or, if {@code create} allows, makes the sandbox. */
    SandboxLease use(CallContext context, boolean create) throws IOException, InterruptedException {
        SandboxAddress address = context.address();
        if (locks.peek(address)
                .filter(open -> open.expires().isBefore(Instant.now()))
                .isPresent()) {
            expire(address, FOR_CALLS);
        }
        applyNewPolicy(address);
        SandboxLease lease = locks.share(address);
        try {
            open(lease, context, create);
            lease.use();
            return lease;
        } catch (IOException | InterruptedException | RuntimeException e) {
            lease.close();
            throw e;
        }
    }

    /** An exclusive lease, once the calls under way have ended. {@code activity} ends "it is being". */
    SandboxLease exclusive(SandboxAddress address, String activity) throws InterruptedException {
        return requireSoleUse(locks.exclude(address, activity, FOR_ANOTHER));
    }

    private static SandboxLease requireSoleUse(SandboxLease lease) throws InterruptedException {
        if (!lease.awaitSoleUse(FOR_CALLS)) {
            lease.close();
            throw new Fault(
                    Fault.Code.BUSY,
                    "The sandbox is busy with an install, a file transfer or a call that cannot be paused. Wait for"
                            + " that or kill its job, then try again.");
        }
        return lease;
    }

    /**
     * As {@link #exclusive}, but ends the work that is in the way, and tells its callers the {@code cause}. Code that is
     * about to start and file transfers get their time first. The execute VM and its jobs are left as they are.
     */
    SandboxLease exclusiveByForce(SandboxAddress address, String activity, String cause) throws InterruptedException {
        SandboxLease lease = locks.exclude(address, activity, FOR_ANOTHER);
        try {
            for (long deadline = System.nanoTime() + FOR_CALLS.toNanos(); System.nanoTime() - deadline < 0; ) {
                if (lease.awaitSoleUse(Duration.ZERO)) {
                    return lease;
                }
                jobs.stop(address, task -> !task.canBePaused() && !isAboutToStart(task), cause);
                lease.awaitSoleUse(Duration.ofMillis(50));
            }
            jobs.stop(address, task -> !task.canBePaused(), cause);
            lease.open().ifPresent(sandbox -> sandbox.vms.closeAllButExecute(cause));
            return requireSoleUse(lease);
        } catch (InterruptedException | RuntimeException e) {
            lease.close();
            throw e;
        }
    }

    private static boolean isAboutToStart(Task task) {
        return task instanceof Execution code && !code.hasStarted();
    }

    /** Keeps other processes out of the lease's sandbox. Returns false if there is none. */
    boolean own(SandboxLease lease) throws IOException, InterruptedException {
        if (lease.claim().isEmpty()) {
            store.claim(Kind.SANDBOX, lease.address).ifPresent(lease::own);
        }
        return lease.claim().isPresent();
    }

    void requireOwned(SandboxLease lease) throws IOException, InterruptedException {
        if (!own(lease)) {
            throw SandboxStore.missing(Kind.SANDBOX, lease.address);
        }
    }

    private void open(SandboxLease lease, CallContext context, boolean create)
            throws IOException, InterruptedException {
        if (closed) {
            throw new Fault(Fault.Code.STOPPED, "The server is stopping. Try again when it is back.");
        }
        if (lease.beginOpening()) {
            try {
                // A cancelled call must not cost a half-resumed VM its state.
                lease.opened(Threads.toCompletion("sandbox-open", () -> load(lease, context, create)));
            } catch (IOException | RuntimeException e) {
                lease.move(Move.OPEN_FAILED);
                throw e;
            }
        }
    }

    private Sandbox load(SandboxLease lease, CallContext context, boolean create)
            throws IOException, InterruptedException {
        SandboxAddress address = context.address();
        store.expiry.report(address);
        boolean made = false;
        if (create && !store.exists(Kind.SANDBOX, address)) {
            diskQuota.require(context.tenant(), 1);
            made = store.create(address);
        }
        requireOwned(lease);
        SandboxFolder folder = new SandboxFolder(store.folder(Kind.SANDBOX, address));
        SandboxManifest manifest = readUnexpired(address);
        if (store.reclaimBases(address)) {
            manifest = store.readAndRepair(Kind.SANDBOX, address);
        }
        boolean wasLive = manifest.live;
        Sandbox sandbox = new Sandbox(
                runtimes.of(context.tenant()),
                address,
                folder,
                manifest,
                lease.claim().orElseThrow(),
                store,
                diskQuota);
        try {
            listener.opening(sandbox);
            store.events.started(context.scope(), made ? "new" : Files.exists(folder.paused()) ? "resumed" : "opened");
            hibernation.resume(sandbox, wasLive, context);
            sandbox.measure();
            return sandbox;
        } catch (IOException | InterruptedException | RuntimeException e) {
            sandbox.shutDown("its sandbox could not be opened");
            throw e;
        }
    }

    /** Reads an owned sandbox's manifest. If its time is up, it is removed and that is reported. */
    SandboxManifest readUnexpired(SandboxAddress address) throws IOException, InterruptedException {
        SandboxManifest manifest = store.read(store.folder(Kind.SANDBOX, address), Optional.of(address.owner()));
        if (manifest.hasExpired()) {
            store.expiry.expire(address, manifest.expires);
            store.expiry.report(address);
        }
        return store.readAndRepair(Kind.SANDBOX, address);
    }

    /** Lets a sandbox go on after a pause that its user did not ask for. If it cannot, it stays paused and whole. */
    void reopen(SandboxLease lease, CallContext context) throws InterruptedException {
        try {
            open(lease, context, false);
        } catch (IOException | Fault e) {
            LOG.log(
                    System.Logger.Level.WARNING,
                    "The sandbox " + lease.address.name() + " stays paused until its next call: " + e.getMessage());
        }
    }

    /** Pauses the sandbox if it is open. Either way the lease then owns it. */
    void pause(SandboxLease lease, String call, String reason) throws IOException, InterruptedException {
        Optional<Sandbox> open = lease.open();
        if (open.isEmpty()) {
            store.expiry.report(lease.address);
            requireOwned(lease);
            return;
        }
        Threads.toCompletion("sandbox-pause", () -> {
            lease.move(Move.PAUSE);
            jobs.beginTransit(
                    lease.address,
                    jobs.running(lease.address).stream().map(Job::id).toList());
            Move outcome = Move.PAUSE_FAILED;
            try {
                hibernation.save(open.get(), reason);
                outcome = Move.PAUSED;
            } finally {
                lease.move(outcome);
                jobs.endTransit(lease.address);
            }
            open.get().shutDown("its sandbox was paused");
            store.events.paused(
                    lease.address.scope().inCall(call),
                    reason,
                    Files.exists(open.get().layout.paused()));
            return true;
        });
    }

    /** Ends the sandbox's VMs without saving them. Returns whether there is such a sandbox, which the lease then owns. */
    boolean stop(SandboxLease lease, String cause) throws IOException, InterruptedException {
        Optional<Sandbox> open = lease.open();
        if (open.isPresent()) {
            // A call that waits for the sandbox has done nothing to it, and goes on afterwards.
            jobs.stop(lease.address, Task::canBePaused, cause);
            lease.move(Move.STOP);
            try {
                open.get().setLive(false);
                open.get().shutDown("its sandbox was stopped");
            } finally {
                lease.move(Move.STOPPED);
            }
        }
        return own(lease);
    }

    /** Removes an open sandbox whose time is up. */
    void expire(SandboxAddress address, Duration patience) throws IOException, InterruptedException {
        jobs.stopAll(address, EXPIRED);
        Optional<SandboxLease> sole = locks.trySoleUse(address, "removed", patience);
        if (sole.isPresent()) {
            try (SandboxLease lease = sole.get()) {
                Optional<Instant> expires =
                        lease.open().map(Sandbox::expires).filter(time -> time.isBefore(Instant.now()));
                if (expires.isPresent() && stop(lease, EXPIRED)) {
                    store.expiry.expire(address, expires.get());
                }
            }
        }
    }

    boolean isOutdated(Sandbox sandbox) {
        return !sandbox.runtime.equals(runtimes.of(sandbox.address.owner().tenant()));
    }

    /**
     * Brings a sandbox under its tenant's new policy, if there is one. Pausing keeps its processes, and the VM is resumed
     * with only what that policy gives. What cannot be paused is ended, since it must not keep what has been taken away.
     */
    void applyNewPolicy(SandboxAddress address) throws IOException, InterruptedException {
        Optional<Sandbox> found = locks.peek(address).filter(this::isOutdated);
        if (found.isEmpty()) {
            return;
        }
        Sandbox outdated = found.get();
        outdated.note(
                "The operator has changed the policy, which closed this sandbox's network connections and ended any install.");
        try (SandboxLease lease = exclusiveByForce(address, "brought under a new policy", POLICY_CHANGED)) {
            if (!lease.open().equals(found)) {
                return;
            }
            try {
                pause(lease, "", POLICY_CHANGED);
            } catch (IOException | Fault e) {
                outdated.vms.close(POLICY_CHANGED + ", and it could not be paused");
                pause(lease, "", POLICY_CHANGED);
            }
            if (Files.exists(outdated.layout.paused())) {
                reopen(lease, CallContext.quiet(address, ""));
            }
        }
    }

    /** After this, no sandbox is opened. */
    void refuseNew() {
        closed = true;
    }
}
