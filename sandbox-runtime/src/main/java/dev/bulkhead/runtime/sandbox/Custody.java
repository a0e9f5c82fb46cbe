package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.sandbox.Store.Kind;
import dev.bulkhead.runtime.session.Tenancy;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Takes sandboxes from the store into this process, and gives them back. A paused sandbox is nobody's. */
final class Custody {
    private static final Duration SEIZE_PATIENCE = Duration.ofSeconds(10);

    private static final String POLICY_CHANGED = "the policy changed";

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

    Custody(Tenancy tenancy, Store store, Jobs<Address> jobs, Greeter greeter) {
        this.tenancy = tenancy;
        this.store = store;
        this.jobs = jobs;
        this.greeter = greeter;
        hibernation = new Hibernation(store, jobs);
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
        Manifest manifest = Manifest.read(store.folder(Kind.SANDBOX, address));
        if (manifest.hasExpired()) {
            store.expire(address, manifest.expires);
            store.reportExpiry(address);
        }
        return manifest;
    }

    Slots.Hold seize(Address address) throws InterruptedException {
        return slots.seize(address, SEIZE_PATIENCE)
                .orElseThrow(() -> new Fault(
                        Fault.Code.BUSY,
                        "The sandbox is busy with an install, a file transfer or a call that cannot be paused. Wait for"
                                + " that or kill its job, then try again."));
    }

    /** Pauses a seized sandbox if it is open, and returns the lock of its folder. */
    FolderLock pause(Slots.Hold hold, String call, String reason) throws IOException, InterruptedException {
        Optional<Sandbox> open = hold.open();
        if (open.isEmpty()) {
            store.reportExpiry(hold.address);
            return store.require(Kind.SANDBOX, hold.address);
        }
        return Threads.toCompletion(() -> {
            hibernation.save(open.get());
            hold.set(null);
            FolderLock lock = open.get().shutDown("its sandbox was paused");
            store.chronicle.paused(
                    Errand.quiet(hold.address, call),
                    reason,
                    Files.exists(open.get().layout.paused()));
            return lock;
        });
    }

    /** Ends a seized sandbox's VMs without saving them, and returns the lock of its folder if it has one. */
    Optional<FolderLock> stop(Slots.Hold hold) throws IOException, InterruptedException {
        Optional<Sandbox> open = hold.open();
        if (open.isEmpty()) {
            return store.lock(Kind.SANDBOX, hold.address);
        }
        jobs.stopAll(hold.address);
        open.get().setLive(false);
        hold.set(null);
        return Optional.of(open.get().shutDown("its sandbox was stopped"));
    }

    /** Removes an open sandbox whose time is up. */
    void expire(Address address, Duration patience) throws IOException, InterruptedException {
        jobs.stopAll(address);
        Optional<Slots.Hold> seized = slots.seize(address, patience);
        if (seized.isEmpty()) {
            return;
        }
        try (Slots.Hold hold = seized.get()) {
            Optional<Instant> expires = hold.open().map(Sandbox::expires).filter(time -> time.isBefore(Instant.now()));
            if (expires.isPresent()) {
                try (FolderLock unused = stop(hold).orElseThrow()) {
                    store.expire(address, expires.get());
                }
            }
        }
    }

    /** Kills the jobs that would keep a sandbox from being paused. */
    void stopUnpausable(Address address) throws InterruptedException {
        for (Job job : jobs.running(address)) {
            if (!(job.task() instanceof Execution execution && execution.canBePaused())) {
                job.stop();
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
        stopUnpausable(address);
        Optional<Slots.Hold> seized = slots.seize(address, SEIZE_PATIENCE);
        if (seized.isEmpty()) {
            outdated.sessions.close(POLICY_CHANGED);
        }
        try (Slots.Hold hold = seized.isPresent() ? seized.get() : seize(address)) {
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
                open(hold, Errand.quiet(address, ""), false);
            }
        }
    }

    /** After this, no sandbox is taken. */
    void refuseNew() {
        closed = true;
    }
}
