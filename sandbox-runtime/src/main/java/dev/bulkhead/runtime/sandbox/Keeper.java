package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.sandbox.Store.Kind;
import dev.bulkhead.runtime.session.Tenancy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What can be done to a sandbox as a whole: list, pause, resume, snapshot, fork, restore and delete. */
public final class Keeper {
    private final Tenancy tenancy;
    private final Store store;
    private final Custody custody;
    private final Jobs<Address> jobs;
    private final String call;

    Keeper(Tenancy tenancy, Store store, Custody custody, Jobs<Address> jobs, String call) {
        this.tenancy = tenancy;
        this.store = store;
        this.custody = custody;
        this.jobs = jobs;
        this.call = call;
    }

    /** A keeper whose deeds the audit log ties to a call. */
    public Keeper during(String callId) {
        return new Keeper(tenancy, store, custody, jobs, callId);
    }

    private Errand errand(Address address) {
        return Errand.quiet(address, call);
    }

    /** Those of one owner, or of all. */
    public List<Status> sandboxes(Optional<Owner> owner) throws IOException {
        return list(Kind.SANDBOX, owner);
    }

    public List<Status> snapshots(Optional<Owner> owner) throws IOException {
        return list(Kind.SNAPSHOT, owner);
    }

    private List<Status> list(Kind kind, Optional<Owner> owner) throws IOException {
        List<Status> all = new ArrayList<>();
        for (Path folder : store.list(kind, owner)) {
            try {
                all.add(describe(kind, folder, owner));
            } catch (NoSuchFileException e) {
                // It has just been deleted.
            } catch (IOException | Fault e) {
                Manifest blank = new Manifest(owner.isPresent() ? owner.get() : store.ownerOf(folder));
                all.add(Status.damaged(
                        Store.addressOf(folder, blank),
                        blank,
                        tenancy.facilities().locations().hiddenIn("It cannot be read: " + e.getMessage())));
            }
        }
        return all;
    }

    /** How many sandboxes and snapshots name each template. Unlike a list, this fails if one is a newer Bulkhead's. */
    public Map<String, Integer> templateUsers() throws IOException {
        Map<String, Integer> users = new HashMap<>();
        for (Kind kind : Kind.values()) {
            for (Path folder : store.list(kind, Optional.empty())) {
                try {
                    Manifest.read(folder).templates.values().stream()
                            .distinct()
                            .forEach(id -> users.merge(id, 1, Integer::sum));
                } catch (NoSuchFileException e) {
                    // It has just been deleted.
                }
            }
        }
        return users;
    }

    public Status status(Address address) throws IOException {
        store.reportExpiry(address);
        if (!store.exists(Kind.SANDBOX, address)) {
            throw Store.missing(Kind.SANDBOX, address);
        }
        return describe(Kind.SANDBOX, store.folder(Kind.SANDBOX, address), Optional.of(address.owner()));
    }

    private Status describe(Kind kind, Path folder, Optional<Owner> owner) throws IOException {
        Manifest manifest = store.read(folder, owner);
        Address address = Store.addressOf(folder, manifest);
        Optional<Sandbox> open = kind == Kind.SANDBOX ? custody.slots.peek(address) : Optional.empty();
        if (open.isPresent()) {
            return open.get()
                    .describe(
                            open.get().sessions.describe(),
                            jobs.running(address).stream().map(Job::id).sorted().toList());
        }
        if (!manifest.damaged.isEmpty()) {
            return Status.damaged(
                    address,
                    manifest,
                    "Its " + Manifest.FILE + " is missing or damaged. Its files are intact, and its owner's next use of"
                            + " it repairs it.");
        }
        Layout layout = new Layout(folder);
        Status.State state = kind == Kind.SANDBOX && FolderLock.isHeldByAnotherProcess(folder)
                ? Status.State.HELD
                : Files.exists(layout.paused()) ? Status.State.PAUSED : Status.State.STOPPED;
        return Status.of(address, manifest, state, List.of(), Hibernation.pausedJobs(layout, manifest));
    }

    public void pause(Address address) throws IOException, InterruptedException {
        try (Slots.Hold hold = custody.seize(address, "paused")) {
            custody.pause(hold, call, "asked for").close();
        }
    }

    /** Returns what the sandbox has to tell, such as that its VM was lost. */
    public List<String> resume(Address address) throws IOException, InterruptedException {
        try (Custody.Visit visit = custody.visit(errand(address), false)) {
            return visit.sandbox().drainNotes();
        }
    }

    public void snapshot(Address sandbox, Name name) throws IOException, InterruptedException {
        copySandbox(sandbox, Kind.SNAPSHOT, new Address(sandbox.owner(), name));
        store.chronicle.copied(errand(sandbox), "snapshot", sandbox.name(), name);
    }

    public void fork(Address sandbox, Name name) throws IOException, InterruptedException {
        copySandbox(sandbox, Kind.SANDBOX, new Address(sandbox.owner(), name));
        store.chronicle.copied(errand(new Address(sandbox.owner(), name)), "fork", sandbox.name(), name);
    }

    /** The sandbox is paused for the copy, so that its memory and its files are of one moment, and then goes on. */
    private void copySandbox(Address source, Kind kind, Address target) throws IOException, InterruptedException {
        requireFree(kind, target);
        try (Slots.Hold hold = custody.seize(source, "copied");
                Draft draft = store.draft()) {
            Optional<Sandbox> open = hold.open();
            // A VM that cannot be saved is not paused either, which would end it. Its files alone are copied.
            Optional<String> filesOnly = open.flatMap(sandbox -> sandbox.sessions.whyNeverSaved());
            if (filesOnly.isPresent()) {
                open.get().measure();
                prepare(
                        kind,
                        source,
                        draft,
                        List.of("This copy has the original's files and packages, but no processes or" + " variables: "
                                + filesOnly.get() + "."));
            } else {
                try (FolderLock unused = custody.pause(hold, call, "to be copied")) {
                    custody.readUnexpired(source);
                    prepare(kind, source, draft, List.of());
                } finally {
                    if (open.isPresent() && hold.open().isEmpty()) {
                        custody.reopen(hold, errand(source));
                    }
                }
            }
            add(kind, target, draft);
        }
    }

    private void prepare(Kind kind, Address source, Draft draft, List<String> notes) throws IOException {
        Manifest manifest = copy(Kind.SANDBOX, source, draft);
        manifest.live &= notes.isEmpty();
        manifest.notes.addAll(notes);
        finish(kind, manifest, draft);
    }

    private Manifest copy(Kind kind, Address source, Draft draft) throws IOException {
        Path folder = store.folder(kind, source);
        String tenant = source.owner().tenant();
        custody.diskQuota.require(tenant, Manifest.read(folder).bytes);
        return new Copier(tenancy.of(tenant)).copy(new Layout(folder), new Layout(draft.path()));
    }

    private void finish(Kind kind, Manifest manifest, Draft draft) throws IOException {
        manifest.touch(tenancy.policies().of(manifest.owner.tenant()).lifecycle());
        if (kind == Kind.SNAPSHOT) {
            manifest.expires = Instant.MAX;
        }
        manifest.write(draft.path());
    }

    /** Makes a new sandbox from a snapshot. */
    public void forkSnapshot(Address snapshot, Name name) throws IOException, InterruptedException {
        Address target = new Address(snapshot.owner(), name);
        requireFree(Kind.SANDBOX, target);
        try (Draft draft = store.draft()) {
            copySnapshot(snapshot, draft);
            add(Kind.SANDBOX, target, draft);
        }
        store.chronicle.copied(errand(target), "fork-snapshot", snapshot.name(), name);
    }

    /** Puts a sandbox, which need not exist, in a snapshot's state. */
    public void restore(Address sandbox, Name snapshot) throws IOException, InterruptedException {
        try (Draft draft = store.draft()) {
            Manifest restored = copySnapshot(new Address(sandbox.owner(), snapshot), draft);
            String cause = "its sandbox was restored to the snapshot " + snapshot;
            if (store.exists(Kind.SANDBOX, sandbox)) {
                // Going back in time does not make a sandbox younger. This can fail, so it comes before anything stops.
                restored.created = Manifest.read(store.folder(Kind.SANDBOX, sandbox)).created;
                finish(Kind.SANDBOX, restored, draft);
            }
            try (Slots.Hold hold = custody.seizeByForce(sandbox, "restored", cause)) {
                Optional<FolderLock> old = custody.stop(hold, cause);
                if (old.isEmpty()) {
                    add(Kind.SANDBOX, sandbox, draft);
                } else {
                    try (FolderLock unused = old.get()) {
                        store.replace(sandbox, draft);
                    }
                }
                store.chronicle.copied(errand(sandbox), "restore", snapshot, sandbox.name());
            }
        }
    }

    private Manifest copySnapshot(Address snapshot, Draft draft) throws IOException, InterruptedException {
        try (FolderLock unused = store.require(Kind.SNAPSHOT, snapshot)) {
            store.readAndRepair(Kind.SNAPSHOT, snapshot);
            Manifest manifest = copy(Kind.SNAPSHOT, snapshot, draft);
            finish(Kind.SANDBOX, manifest, draft);
            return manifest;
        }
    }

    private void requireFree(Kind kind, Address address) throws IOException {
        if (store.exists(kind, address)) {
            throw taken(kind, address);
        }
        store.requireRoom(kind, address.owner());
    }

    private void add(Kind kind, Address address, Draft draft) throws IOException, InterruptedException {
        if (!store.add(kind, address, draft)) {
            throw taken(kind, address);
        }
    }

    private static Fault taken(Kind kind, Address address) {
        return new Fault(
                Fault.Code.INVALID_ARGUMENT,
                "There is already a " + kind.word + " named " + address.name()
                        + ". Choose another name, or delete that one first.");
    }

    public void delete(Address address) throws IOException, InterruptedException {
        String cause = "its sandbox was deleted";
        try (Slots.Hold hold = custody.seizeByForce(address, "deleted", cause);
                FolderLock unused = custody.stop(hold, cause).orElseThrow(() -> Store.missing(Kind.SANDBOX, address))) {
            store.delete(Kind.SANDBOX, errand(address), "deleted");
        }
    }

    public void deleteSnapshot(Address snapshot) throws IOException, InterruptedException {
        try (FolderLock unused = store.require(Kind.SNAPSHOT, snapshot)) {
            store.delete(Kind.SNAPSHOT, errand(snapshot), "deleted");
        }
    }

    /** Connects to a port on the loopback of the sandbox's execute VM. */
    public GuestConnection dial(Address address, int port) throws IOException, InterruptedException {
        try (Custody.Visit visit = custody.visit(errand(address), false)) {
            return visit.sandbox()
                    .sessions
                    .bench()
                    .orElseThrow(() -> new Fault(
                            Fault.Code.NOT_FOUND, "Nothing runs in this sandbox. Start a server in it first."))
                    .session()
                    .agent()
                    .dial(port);
        } catch (AgentFailure e) {
            throw new Fault(
                    Fault.Code.NOT_FOUND,
                    "Nothing listens on port " + port + " in this sandbox. Start the server first.",
                    e);
        }
    }

    /** The host's folder for /workspace or /tmp. */
    public Path volume(Address address, boolean workspace) throws IOException {
        status(address);
        Layout layout = new Layout(store.folder(Kind.SANDBOX, address));
        return workspace ? layout.workspace() : layout.tmp();
    }

    /** Where the process that holds the sandbox listens for operators. */
    public Path holderSocket(Address address) {
        return new Layout(store.folder(Kind.SANDBOX, address)).socket();
    }
}
