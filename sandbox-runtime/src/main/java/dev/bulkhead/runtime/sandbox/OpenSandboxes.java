package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SandboxManifest;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;

import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.sandbox.store.SandboxStore.Kind;
import dev.bulkhead.runtime.session.TenantRuntimes;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Predicate;

/** Takes sandboxes from the store into this process, and gives them back. A paused sandbox is nobody's. */
final class OpenSandboxes {
    private static final System.Logger LOG = System.getLogger(OpenSandboxes.class.getName());
    private static final Duration SEIZE_PATIENCE = Duration.ofSeconds(10);

    private static final Duration CLAIM_PATIENCE = Duration.ofSeconds(25);
    private static final String POLICY_CHANGED = "the policy changed";
    private static final String EXPIRED = "its sandbox expired";

    /** Runs as each sandbox is taken. */
    interface Greeter {
        void taken(Sandbox sandbox) throws IOException;
    }

    final SandboxLocks locks = new SandboxLocks();

    final DiskQuota diskQuota;
    private final TenantRuntimes runtimes;
    private final SandboxStore store;
    private final Jobs<SandboxAddress> jobs;
    private final Hibernation hibernation;
    private final Greeter greeter;
    private volatile boolean closed;

    /** A call's use of a sandbox. Until it is closed, the sandbox is not paused. */
    record Visit(Sandbox sandbox, SandboxLocks.Hold hold) implements AutoCloseable {
        @Override
        public void close() {
            sandbox.touch();
            hold.close();
        }
    }

    OpenSandboxes(TenantRuntimes runtimes, SandboxStore store, Jobs<SandboxAddress> jobs, JobResults results, Greeter greeter) {
        this.runtimes = runtimes;
        this.store = store;
        this.jobs = jobs;
        this.greeter = greeter;
        hibernation = new Hibernation(store, jobs, results);
        diskQuota = new DiskQuota(runtimes, store, locks);
    }

    /** Opens, resumes or, if {@code create} allows, makes the sandbox. */
    Visit visit(CallContext context, boolean create) throws IOException, InterruptedException {
        SandboxAddress address = context.address();
        if (locks.peek(address)
                .filter(open -> open.expires().isBefore(Instant.now()))
                .isPresent()) {
            expire(address, SEIZE_PATIENCE);
        }
        if (locks.peek(address).filter(this::isOutdated).isPresent()) {
            renew(address);
        }
        SandboxLocks.Hold hold = locks.share(address);
        try {
            Sandbox sandbox = open(hold, context, create);
            sandbox.touch();
            return new Visit(sandbox, hold);
        } catch (IOException | InterruptedException | RuntimeException e) {
            hold.close();
            throw e;
        }
    }

    Sandbox open(SandboxLocks.Hold hold, CallContext context, boolean create) throws IOException, InterruptedException {
        hold.opening().lockInterruptibly();
        try {
            if (closed) {
                throw new Fault(Fault.Code.STOPPED, "The server is stopping. Try again when it is back.");
            }
            if (hold.open().isEmpty()) {
                // A cancelled call must not cost a half-resumed VM its state.
                hold.set(Threads.toCompletion(() -> take(context, create)));
            }
            return hold.open().orElseThrow();
        } finally {
            hold.opening().unlock();
        }
    }

    private Sandbox take(CallContext context, boolean create) throws IOException, InterruptedException {
        SandboxAddress address = context.address();
        store.reportExpiry(address);
        boolean made = false;
        if (create && !store.exists(Kind.SANDBOX, address)) {
            diskQuota.require(context.tenant(), 1);
            made = store.create(address);
        }
        FolderLock lock = store.require(Kind.SANDBOX, address);
        Sandbox sandbox = null;
        try {
            SandboxFolder layout = new SandboxFolder(store.folder(Kind.SANDBOX, address));
            SandboxManifest manifest = readUnexpired(address);
            boolean wasLive = manifest.live;
            sandbox = new Sandbox(
                    runtimes.of(context.tenant()), address, layout, manifest, lock, store.events, diskQuota);
            greeter.taken(sandbox);
            store.events.started(context.scope(), made ? "new" : Files.exists(layout.paused()) ? "resumed" : "opened");
            hibernation.resume(sandbox, wasLive, context);
            sandbox.measure();
            return sandbox;
        } catch (IOException | InterruptedException | RuntimeException e) {
            (sandbox == null ? lock : sandbox.shutDown("its sandbox could not be opened")).close();
            throw e;
        }
    }

    /** Reads a locked sandbox's manifest. If its time is up, it is removed and that is reported. */
    SandboxManifest readUnexpired(SandboxAddress address) throws IOException, InterruptedException {
        SandboxManifest manifest = store.read(store.folder(Kind.SANDBOX, address), Optional.of(address.owner()));
        if (manifest.hasExpired()) {
            store.expire(address, manifest.expires);
            store.reportExpiry(address);
        }
        return store.readAndRepair(Kind.SANDBOX, address);
    }

    /** Waits to have a sandbox alone. {@code activity} ends "it is being". */
    SandboxLocks.Hold seize(SandboxAddress address, String activity) throws InterruptedException {
        return requireAlone(locks.claim(address, activity, CLAIM_PATIENCE));
    }

    private static SandboxLocks.Hold requireAlone(SandboxLocks.Hold claim) throws InterruptedException {
        if (!claim.awaitAlone(SEIZE_PATIENCE)) {
            claim.close();
            throw new Fault(
                    Fault.Code.BUSY,
                    "The sandbox is busy with an install, a file transfer or a call that cannot be paused. Wait for"
                            + " that or kill its job, then try again.");
        }
        return claim;
    }

    /**
     * As {@link #seize}, but ends the work that is in the way, and tells its callers the {@code cause}. Code that is
     * about to start and file transfers get their time first. The execute VM and its jobs are left as they are.
     */
    SandboxLocks.Hold seizeByForce(SandboxAddress address, String activity, String cause) throws InterruptedException {
        SandboxLocks.Hold claim = locks.claim(address, activity, CLAIM_PATIENCE);
        try {
            for (long deadline = System.nanoTime() + SEIZE_PATIENCE.toNanos(); System.nanoTime() - deadline < 0; ) {
                if (claim.awaitAlone(Duration.ZERO)) {
                    return claim;
                }
                stopUnpausable(address, cause, task -> !(task instanceof Execution code) || code.hasStarted());
                claim.awaitAlone(Duration.ofMillis(50));
            }
            stopUnpausable(address, cause, task -> true);
            claim.open().ifPresent(sandbox -> sandbox.sessions.closeAllButExecute(cause));
            return requireAlone(claim);
        } catch (InterruptedException | RuntimeException e) {
            claim.close();
            throw e;
        }
    }

    private void stopUnpausable(SandboxAddress address, String cause, Predicate<Task> which) throws InterruptedException {
        Jobs.stop(
                jobs.running(address).stream()
                        .filter(job -> which.test(job.task()) && !job.task().canBePaused())
                        .toList(),
                cause);
    }

    /** Pauses a seized sandbox if it is open, and returns the lock of its folder. */
    FolderLock pause(SandboxLocks.Hold hold, String call, String reason) throws IOException, InterruptedException {
        Optional<Sandbox> open = hold.open();
        if (open.isEmpty()) {
            store.reportExpiry(hold.address);
            return store.require(Kind.SANDBOX, hold.address);
        }
        return Threads.toCompletion(() -> {
            jobs.beginTransit(
                    hold.address,
                    jobs.running(hold.address).stream().map(Job::id).toList());
            try {
                hibernation.save(open.get(), reason);
                hold.set(null);
            } finally {
                jobs.endTransit(hold.address);
            }
            FolderLock lock = open.get().shutDown("its sandbox was paused");
            store.events.paused(
                    hold.address.scope().inCall(call),
                    reason,
                    Files.exists(open.get().layout.paused()));
            return lock;
        });
    }

    /** Ends a seized sandbox's VMs without saving them, and returns the lock of its folder if it has one. */
    Optional<FolderLock> stop(SandboxLocks.Hold hold, String cause) throws IOException, InterruptedException {
        Optional<Sandbox> open = hold.open();
        if (open.isEmpty()) {
            return store.lock(Kind.SANDBOX, hold.address);
        }
        // A call that waits for the sandbox has done nothing to it, and goes on afterwards.
        Jobs.stop(
                jobs.running(hold.address).stream()
                        .filter(job -> job.task().canBePaused())
                        .toList(),
                cause);
        open.get().setLive(false);
        hold.set(null);
        return Optional.of(open.get().shutDown("its sandbox was stopped"));
    }

    /** Removes an open sandbox whose time is up. */
    void expire(SandboxAddress address, Duration patience) throws IOException, InterruptedException {
        jobs.stopAll(address, EXPIRED);
        Optional<SandboxLocks.Hold> seized = locks.trySeize(address, "removed", patience);
        if (seized.isEmpty()) {
            return;
        }
        try (SandboxLocks.Hold hold = seized.get()) {
            Optional<Instant> expires = hold.open().map(Sandbox::expires).filter(time -> time.isBefore(Instant.now()));
            if (expires.isPresent()) {
                try (FolderLock unused = stop(hold, EXPIRED).orElseThrow()) {
                    store.expire(address, expires.get());
                }
            }
        }
    }

    boolean isOutdated(Sandbox sandbox) {
        return !sandbox.runtime.equals(runtimes.of(sandbox.address.owner().tenant()));
    }

    /**
     * Brings a sandbox under its tenant's new policy. Pausing keeps its processes, and the VM is resumed with only what
     * that policy gives. What cannot be paused is ended, since it must not keep what has been taken away.
     */
    void renew(SandboxAddress address) throws IOException, InterruptedException {
        Optional<Sandbox> found = locks.peek(address).filter(this::isOutdated);
        if (found.isEmpty()) {
            return;
        }
        Sandbox outdated = found.get();
        outdated.note(
                "The operator has changed the policy, which closed this sandbox's network connections and ended any install.");
        try (SandboxLocks.Hold hold = seizeByForce(address, "brought under a new policy", POLICY_CHANGED)) {
            if (!hold.open().equals(found)) {
                return;
            }
            try {
                pause(hold, "", POLICY_CHANGED).close();
            } catch (IOException | Fault e) {
                outdated.sessions.close(POLICY_CHANGED + ", and it could not be paused");
                pause(hold, "", POLICY_CHANGED).close();
            }
            if (Files.exists(outdated.layout.paused())) {
                reopen(hold, CallContext.quiet(address, ""));
            }
        }
    }

    /** Lets a sandbox go on after a pause that its user did not ask for. If it cannot, it stays paused and whole. */
    void reopen(SandboxLocks.Hold hold, CallContext context) throws InterruptedException {
        try {
            open(hold, context, false);
        } catch (IOException | Fault e) {
            LOG.log(
                    System.Logger.Level.WARNING,
                    "The sandbox " + hold.address.name() + " stays paused until its next call: " + e.getMessage());
        }
    }

    /** After this, no sandbox is taken. */
    void refuseNew() {
        closed = true;
    }
}
