package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.sandbox.Store.Kind;
import dev.bulkhead.runtime.session.Tenancy;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Predicate;

/** Takes sandboxes from the store into this process, and gives them back. A paused sandbox is nobody's. */
final class Custody {
    private static final System.Logger LOG = System.getLogger(Custody.class.getName());
    private static final Duration SEIZE_PATIENCE = Duration.ofSeconds(10);

    private static final Duration CLAIM_PATIENCE = Duration.ofSeconds(25);
    private static final String POLICY_CHANGED = "the policy changed";
    private static final String EXPIRED = "its sandbox expired";

    /** Runs as each sandbox is taken. */
    interface Greeter {
        void taken(Sandbox sandbox) throws IOException;
    }

    final Slots slots = new Slots();

    final DiskQuota diskQuota;
    private final Tenancy tenancy;
    private final Store store;
    private final Jobs<Address> jobs;
    private final Hibernation hibernation;
    private final Greeter greeter;
    private volatile boolean closed;

    /** A call's use of a sandbox. Until it is closed, the sandbox is not paused. */
    record Visit(Sandbox sandbox, Slots.Hold hold) implements AutoCloseable {
        @Override
        public void close() {
            sandbox.touch();
            hold.close();
        }
    }

    Custody(Tenancy tenancy, Store store, Jobs<Address> jobs, JobResults results, Greeter greeter) {
        this.tenancy = tenancy;
        this.store = store;
        this.jobs = jobs;
        this.greeter = greeter;
        hibernation = new Hibernation(store, jobs, results);
        diskQuota = new DiskQuota(tenancy, store, slots);
    }

    /** Opens, resumes or, if {@code create} allows, makes the sandbox. */
    Visit visit(Errand errand, boolean create) throws IOException, InterruptedException {
        Address address = errand.address();
        if (slots.peek(address)
                .filter(open -> open.expires().isBefore(Instant.now()))
                .isPresent()) {
            expire(address, SEIZE_PATIENCE);
        }
        if (slots.peek(address).filter(this::isOutdated).isPresent()) {
            renew(address);
        }
        Slots.Hold hold = slots.share(address);
        try {
            Sandbox sandbox = open(hold, errand, create);
            sandbox.touch();
            return new Visit(sandbox, hold);
        } catch (IOException | InterruptedException | RuntimeException e) {
            hold.close();
            throw e;
        }
    }

    Sandbox open(Slots.Hold hold, Errand errand, boolean create) throws IOException, InterruptedException {
        hold.opening().lockInterruptibly();
        try {
            if (closed) {
                throw new Fault(Fault.Code.STOPPED, "The server is stopping. Try again when it is back.");
            }
            if (hold.open().isEmpty()) {
                // A cancelled call must not cost a half-resumed VM its state.
                hold.set(Threads.toCompletion(() -> take(errand, create)));
            }
            return hold.open().orElseThrow();
        } finally {
            hold.opening().unlock();
        }
    }

    private Sandbox take(Errand errand, boolean create) throws IOException, InterruptedException {
        Address address = errand.address();
        store.reportExpiry(address);
        boolean made = false;
        if (create && !store.exists(Kind.SANDBOX, address)) {
            diskQuota.require(errand.tenant(), 1);
            made = store.create(address);
        }
        FolderLock lock = store.require(Kind.SANDBOX, address);
        Sandbox sandbox = null;
        try {
            Layout layout = new Layout(store.folder(Kind.SANDBOX, address));
            Manifest manifest = readUnexpired(address);
            boolean wasLive = manifest.live;
            sandbox = new Sandbox(
                    tenancy.of(errand.tenant()), address, layout, manifest, lock, store.chronicle, diskQuota);
            greeter.taken(sandbox);
            store.chronicle.started(errand, made ? "new" : Files.exists(layout.paused()) ? "resumed" : "opened");
            hibernation.resume(sandbox, wasLive, errand);
            sandbox.measure();
            return sandbox;
        } catch (IOException | InterruptedException | RuntimeException e) {
            (sandbox == null ? lock : sandbox.shutDown("its sandbox could not be opened")).close();
            throw e;
        }
    }

    /** Reads a locked sandbox's manifest. If its time is up, it is removed and that is reported. */
    Manifest readUnexpired(Address address) throws IOException, InterruptedException {
        Manifest manifest = store.read(store.folder(Kind.SANDBOX, address), Optional.of(address.owner()));
        if (manifest.hasExpired()) {
            store.expire(address, manifest.expires);
            store.reportExpiry(address);
        }
        return store.readAndRepair(Kind.SANDBOX, address);
    }

    /** Waits to have a sandbox alone. {@code activity} ends "it is being". */
    Slots.Hold seize(Address address, String activity) throws InterruptedException {
        return requireAlone(slots.claim(address, activity, CLAIM_PATIENCE));
    }

    private static Slots.Hold requireAlone(Slots.Hold claim) throws InterruptedException {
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
    Slots.Hold seizeByForce(Address address, String activity, String cause) throws InterruptedException {
        Slots.Hold claim = slots.claim(address, activity, CLAIM_PATIENCE);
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

    private void stopUnpausable(Address address, String cause, Predicate<Task> which) throws InterruptedException {
        Jobs.stop(
                jobs.running(address).stream()
                        .filter(job -> which.test(job.task()) && !job.task().canBePaused())
                        .toList(),
                cause);
    }

    /** Pauses a seized sandbox if it is open, and returns the lock of its folder. */
    FolderLock pause(Slots.Hold hold, String call, String reason) throws IOException, InterruptedException {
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
            store.chronicle.paused(
                    Errand.quiet(hold.address, call),
                    reason,
                    Files.exists(open.get().layout.paused()));
            return lock;
        });
    }

    /** Ends a seized sandbox's VMs without saving them, and returns the lock of its folder if it has one. */
    Optional<FolderLock> stop(Slots.Hold hold, String cause) throws IOException, InterruptedException {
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
    void expire(Address address, Duration patience) throws IOException, InterruptedException {
        jobs.stopAll(address, EXPIRED);
        Optional<Slots.Hold> seized = slots.trySeize(address, "removed", patience);
        if (seized.isEmpty()) {
            return;
        }
        try (Slots.Hold hold = seized.get()) {
            Optional<Instant> expires = hold.open().map(Sandbox::expires).filter(time -> time.isBefore(Instant.now()));
            if (expires.isPresent()) {
                try (FolderLock unused = stop(hold, EXPIRED).orElseThrow()) {
                    store.expire(address, expires.get());
                }
            }
        }
    }

    boolean isOutdated(Sandbox sandbox) {
        return !sandbox.platform.equals(tenancy.of(sandbox.address.owner().tenant()));
    }

    /**
     * Brings a sandbox under its tenant's new policy. Pausing keeps its processes, and the VM is resumed with only what
     * that policy gives. What cannot be paused is ended, since it must not keep what has been taken away.
     */
    void renew(Address address) throws IOException, InterruptedException {
        Optional<Sandbox> found = slots.peek(address).filter(this::isOutdated);
        if (found.isEmpty()) {
            return;
        }
        Sandbox outdated = found.get();
        outdated.note(
                "The operator has changed the policy, which closed this sandbox's network connections and ended any install.");
        try (Slots.Hold hold = seizeByForce(address, "brought under a new policy", POLICY_CHANGED)) {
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
                reopen(hold, Errand.quiet(address, ""));
            }
        }
    }

    /** Lets a sandbox go on after a pause that its user did not ask for. If it cannot, it stays paused and whole. */
    void reopen(Slots.Hold hold, Errand errand) throws InterruptedException {
        try {
            open(hold, errand, false);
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
