package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.sandbox.Store.Kind;
import dev.bulkhead.runtime.session.Platform;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;

/** Takes sandboxes from the store into this process, and gives them back. A paused sandbox is nobody's. */
final class Custody {
    private static final Duration SEIZE_PATIENCE = Duration.ofSeconds(10);

    /** Runs as each sandbox is taken. */
    interface Greeter {
        void taken(Sandbox sandbox) throws IOException;
    }

    final Slots slots = new Slots();

    private final Platform platform;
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

    Custody(Platform platform, Store store, Jobs<Address> jobs, Greeter greeter) {
        this.platform = platform;
        this.store = store;
        this.jobs = jobs;
        this.greeter = greeter;
        hibernation = new Hibernation(platform, store, jobs);
    }

    /** Opens, resumes or, if {@code create} allows, makes the sandbox. */
    Visit visit(Address address, boolean create, Consumer<String> progress) throws IOException, InterruptedException {
        if (slots.peek(address)
                .filter(open -> open.expires().isBefore(Instant.now()))
                .isPresent()) {
            expire(address, SEIZE_PATIENCE);
        }
        Slots.Hold hold = slots.share(address);
        try {
            Sandbox sandbox = open(hold, create, progress);
            sandbox.touch();
            return new Visit(sandbox, hold);
        } catch (IOException | InterruptedException | RuntimeException e) {
            hold.close();
            throw e;
        }
    }

    Sandbox open(Slots.Hold hold, boolean create, Consumer<String> progress) throws IOException, InterruptedException {
        hold.opening().lockInterruptibly();
        try {
            if (closed) {
                throw new Fault(Fault.Code.STOPPED, "The server is stopping. Try again when it is back.");
            }
            if (hold.open().isEmpty()) {
                // A cancelled call must not cost a half-resumed VM its state.
                hold.set(Threads.toCompletion(() -> take(hold.address, create, progress)));
            }
            return hold.open().orElseThrow();
        } finally {
            hold.opening().unlock();
        }
    }

    private Sandbox take(Address address, boolean create, Consumer<String> progress)
            throws IOException, InterruptedException {
        store.reportExpiry(address);
        if (create && !store.exists(Kind.SANDBOX, address)) {
            store.create(address);
        }
        FolderLock lock = store.require(Kind.SANDBOX, address);
        Sandbox sandbox = null;
        try {
            Layout layout = new Layout(store.folder(Kind.SANDBOX, address));
            Manifest manifest = readUnexpired(address);
            boolean wasLive = manifest.live;
            sandbox = new Sandbox(platform, address, layout, manifest, lock);
            greeter.taken(sandbox);
            hibernation.resume(sandbox, wasLive, progress);
            return sandbox;
        } catch (IOException | InterruptedException | RuntimeException e) {
            (sandbox == null ? lock : sandbox.shutDown()).close();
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
    FolderLock pause(Slots.Hold hold) throws IOException, InterruptedException {
        Optional<Sandbox> open = hold.open();
        if (open.isEmpty()) {
            store.reportExpiry(hold.address);
            return store.require(Kind.SANDBOX, hold.address);
        }
        return Threads.toCompletion(() -> {
            hibernation.save(open.get());
            hold.set(null);
            return open.get().shutDown();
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
        return Optional.of(open.get().shutDown());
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

    /** After this, no sandbox is taken. */
    void refuseNew() {
        closed = true;
    }
}
