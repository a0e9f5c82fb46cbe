package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxCopier;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SandboxManifest;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.runtime.sandbox.store.SandboxOwnership;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.sandbox.store.SandboxStore.Kind;
import dev.bulkhead.runtime.sandbox.store.StagingFolder;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What can be done to a sandbox as a whole: list, pause, resume, snapshot, fork, restore and delete. */
public final class SandboxLifecycle {
    private final TenantRuntimes runtimes;
    private final SandboxStore store;
    private final OpenSandboxes openSandboxes;
    private final Jobs<SandboxAddress> jobs;
    private final String call;

    SandboxLifecycle(
            TenantRuntimes runtimes,
            SandboxStore store,
            OpenSandboxes openSandboxes,
            Jobs<SandboxAddress> jobs,
            String call) {
        this.runtimes = runtimes;
        this.store = store;
        this.openSandboxes = openSandboxes;
        this.jobs = jobs;
        this.call = call;
    }

    /** The same, but the audit log ties what it does to a call. */
    public SandboxLifecycle during(String callId) {
        return new SandboxLifecycle(runtimes, store, openSandboxes, jobs, callId);
    }

    private CallContext context(SandboxAddress address) {
        return CallContext.quiet(address, call);
    }

    /** Those of one owner, or of all. */
    public List<SandboxStatus> sandboxes(Optional<Owner> owner) throws IOException {
        return list(Kind.SANDBOX, owner);
    }

    public List<SandboxStatus> snapshots(Optional<Owner> owner) throws IOException {
        return list(Kind.SNAPSHOT, owner);
    }

    private List<SandboxStatus> list(Kind kind, Optional<Owner> owner) throws IOException {
        List<SandboxStatus> all = new ArrayList<>();
        for (Path folder : store.list(kind, owner)) {
            try {
                all.add(describe(kind, folder, owner));
            } catch (NoSuchFileException e) {
                // It has just been deleted.
            } catch (IOException | Fault e) {
                SandboxManifest blank = new SandboxManifest(owner.isPresent() ? owner.get() : store.ownerOf(folder));
                all.add(SandboxStatus.damaged(
                        SandboxStore.addressOf(folder, blank),
                        blank,
                        runtimes.hostServices().locations().hiddenIn("It cannot be read: " + e.getMessage())));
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
                    SandboxManifest.read(folder).templates.values().stream()
                            .distinct()
                            .forEach(id -> users.merge(id, 1, Integer::sum));
                } catch (NoSuchFileException e) {
                    // It has just been deleted.
                }
            }
        }
        return users;
    }

    public SandboxStatus status(SandboxAddress address) throws IOException {
        store.expiry.report(address);
        if (!store.exists(Kind.SANDBOX, address)) {
            throw SandboxStore.missing(Kind.SANDBOX, address);
        }
        return describe(Kind.SANDBOX, store.folder(Kind.SANDBOX, address), Optional.of(address.owner()));
    }

    private SandboxStatus describe(Kind kind, Path folder, Optional<Owner> owner) throws IOException {
        SandboxManifest manifest = store.read(folder, owner);
        SandboxAddress address = SandboxStore.addressOf(folder, manifest);
        Optional<Sandbox> open = kind == Kind.SANDBOX ? openSandboxes.locks.peek(address) : Optional.empty();
        if (open.isPresent()) {
            return open.get()
                    .describe(
                            open.get().vms.describe(),
                            jobs.running(address).stream().map(Job::id).sorted().toList());
        }
        if (!manifest.damaged.isEmpty()) {
            return SandboxStatus.damaged(
                    address,
                    manifest,
                    "Its " + SandboxManifest.FILE
                            + " is missing or damaged. Its files are intact, and its owner's next use of"
                            + " it repairs it.");
        }
        SandboxFolder layout = new SandboxFolder(folder);
        SandboxStatus.State state = kind == Kind.SANDBOX && store.ownership.isOwnedByAnotherProcess(kind, address)
                ? SandboxStatus.State.HELD
                : Files.exists(layout.paused()) ? SandboxStatus.State.PAUSED : SandboxStatus.State.STOPPED;
        return SandboxStatus.of(address, manifest, state, List.of(), Hibernation.pausedJobs(layout, manifest));
    }

    public void pause(SandboxAddress address) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.exclusive(address, "paused")) {
            openSandboxes.pause(lease, call, "asked for");
        }
    }

    /** Returns what the sandbox has to tell, such as that its VM was lost. */
    public List<String> resume(SandboxAddress address) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context(address), false)) {
            return lease.sandbox().drainNotes();
        }
    }

    public void snapshot(SandboxAddress sandbox, SandboxName name) throws IOException, InterruptedException {
        copySandbox(sandbox, Kind.SNAPSHOT, new SandboxAddress(sandbox.owner(), name));
        store.events.copied(context(sandbox).scope(), "snapshot", sandbox.name(), name);
    }

    public void fork(SandboxAddress sandbox, SandboxName name) throws IOException, InterruptedException {
        copySandbox(sandbox, Kind.SANDBOX, new SandboxAddress(sandbox.owner(), name));
        store.events.copied(context(new SandboxAddress(sandbox.owner(), name)).scope(), "fork", sandbox.name(), name);
    }

    /** The sandbox is paused for the copy, so that its memory and its files are of one moment, and then goes on. */
    private void copySandbox(SandboxAddress source, Kind kind, SandboxAddress target)
            throws IOException, InterruptedException {
        requireFree(kind, target);
        try (SandboxLease lease = openSandboxes.exclusive(source, "copied");
                StagingFolder draft = store.draft()) {
            Optional<Sandbox> open = lease.open();
            // A VM that cannot be saved is not paused either, which would end it. Its files alone are copied.
            Optional<String> filesOnly = open.flatMap(sandbox -> sandbox.vms.whyNeverSaved());
            if (filesOnly.isPresent()) {
                open.get().measure();
                prepare(
                        kind,
                        source,
                        draft,
                        List.of("This copy has the original's files and packages, but no processes or" + " variables: "
                                + filesOnly.get() + "."));
            } else {
                try {
                    openSandboxes.pause(lease, call, "to be copied");
                    openSandboxes.readUnexpired(source);
                    store.freeze(source);
                    prepare(kind, source, draft, List.of());
                } finally {
                    if (open.isPresent() && lease.open().isEmpty()) {
                        openSandboxes.reopen(lease, context(source));
                    }
                }
            }
            add(kind, target, draft);
        }
    }

    private void prepare(Kind kind, SandboxAddress source, StagingFolder draft, List<String> notes) throws IOException {
        SandboxManifest manifest = copy(Kind.SANDBOX, source, draft);
        manifest.live &= notes.isEmpty();
        manifest.notes.addAll(notes);
        finish(kind, manifest, draft);
    }

    private SandboxManifest copy(Kind kind, SandboxAddress source, StagingFolder draft) throws IOException {
        Path folder = store.folder(kind, source);
        String tenant = source.owner().tenant();
        openSandboxes.diskQuota.require(tenant, SandboxManifest.read(folder).bytes);
        PolicyRuntime runtime = runtimes.of(tenant);
        // Only a tool that is given real values can have written one.
        boolean mayHoldSecrets = runtime.policy().tool(ToolName.EXECUTE).holdsSecrets();
        return new SandboxCopier(
                        store.bases, mayHoldSecrets ? runtime.redaction().redactor() : Optional.empty())
                .copy(new SandboxFolder(folder), new SandboxFolder(draft.path()));
    }

    private void finish(Kind kind, SandboxManifest manifest, StagingFolder draft) throws IOException {
        manifest.touch(runtimes.policies().of(manifest.owner.tenant()).lifecycle());
        if (kind == Kind.SNAPSHOT) {
            manifest.expires = Instant.MAX;
        }
        manifest.write(draft.path());
    }

    /** Makes a new sandbox from a snapshot. */
    public void forkSnapshot(SandboxAddress snapshot, SandboxName name) throws IOException, InterruptedException {
        SandboxAddress target = new SandboxAddress(snapshot.owner(), name);
        requireFree(Kind.SANDBOX, target);
        try (StagingFolder draft = store.draft()) {
            copySnapshot(snapshot, draft);
            add(Kind.SANDBOX, target, draft);
        }
        store.events.copied(context(target).scope(), "fork-snapshot", snapshot.name(), name);
    }

    /** Puts a sandbox, which need not exist, in a snapshot's state. */
    public void restore(SandboxAddress sandbox, SandboxName snapshot) throws IOException, InterruptedException {
        try (StagingFolder draft = store.draft()) {
            SandboxManifest restored = copySnapshot(new SandboxAddress(sandbox.owner(), snapshot), draft);
            String cause = "its sandbox was restored to the snapshot " + snapshot;
            if (store.exists(Kind.SANDBOX, sandbox)) {
                // Going back in time does not make a sandbox younger. This can fail, so it comes before anything stops.
                SandboxManifest present = SandboxManifest.read(store.folder(Kind.SANDBOX, sandbox));
                restored.created = present.created;
                restored.epoch = present.epoch + 1;
                restored.options = restored.options.withNetwork(present.options.network());
                finish(Kind.SANDBOX, restored, draft);
            }
            try (SandboxLease lease = openSandboxes.exclusiveByForce(sandbox, "restored", cause)) {
                if (openSandboxes.stop(lease, cause)) {
                    store.replace(sandbox, draft);
                } else {
                    add(Kind.SANDBOX, sandbox, draft);
                }
                store.events.copied(context(sandbox).scope(), "restore", snapshot, sandbox.name());
            }
        }
        store.sweepBases(sandbox.owner());
    }

    private SandboxManifest copySnapshot(SandboxAddress snapshot, StagingFolder draft)
            throws IOException, InterruptedException {
        try (SandboxOwnership.Claim unused = store.require(Kind.SNAPSHOT, snapshot)) {
            store.readAndRepair(Kind.SNAPSHOT, snapshot);
            SandboxManifest manifest = copy(Kind.SNAPSHOT, snapshot, draft);
            finish(Kind.SANDBOX, manifest, draft);
            return manifest;
        }
    }

    private void requireFree(Kind kind, SandboxAddress address) throws IOException {
        if (store.exists(kind, address)) {
            throw taken(kind, address);
        }
        store.requireRoom(kind, address.owner());
    }

    private void add(Kind kind, SandboxAddress address, StagingFolder draft) throws IOException, InterruptedException {
        if (!store.add(kind, address, draft)) {
            throw taken(kind, address);
        }
    }

    static Fault taken(Kind kind, SandboxAddress address) {
        return new Fault(
                Fault.Code.INVALID_ARGUMENT,
                "There is already a " + kind.word + " named " + address.name()
                        + ". Choose another name, or delete that one first.");
    }

    public void delete(SandboxAddress address) throws IOException, InterruptedException {
        String cause = "its sandbox was deleted";
        try (SandboxLease lease = openSandboxes.exclusiveByForce(address, "deleted", cause)) {
            if (!openSandboxes.stop(lease, cause)) {
                throw SandboxStore.missing(Kind.SANDBOX, address);
            }
            store.delete(Kind.SANDBOX, address, call, "deleted");
        }
    }

    public void deleteSnapshot(SandboxAddress snapshot) throws IOException, InterruptedException {
        try (SandboxOwnership.Claim unused = store.require(Kind.SNAPSHOT, snapshot)) {
            store.delete(Kind.SNAPSHOT, snapshot, call, "deleted");
        }
    }

    /** Connects to a port on the loopback of the sandbox's execute VM. */
    public GuestConnection dial(SandboxAddress address, int port) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context(address), false)) {
            return lease.sandbox()
                    .vms
                    .executionState()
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

    /** What is done with the files of /workspace or /tmp. */
    public interface VolumeWork<T> {
        T run(TreePath root) throws IOException;
    }

    /** Works on a volume apart from the sandbox's VMs. Meanwhile its folder stays its own, even if it is copied. */
    public <T> T inVolume(SandboxAddress address, boolean workspace, VolumeWork<T> work)
            throws IOException, InterruptedException {
        status(address);
        SandboxFolder layout = new SandboxFolder(store.folder(Kind.SANDBOX, address));
        try (FolderLock unused =
                        FolderLock.acquire(Folders.createPrivate(layout.staging()), Duration.ofMinutes(10), () -> {});
                FileTree tree = store.bases.open(layout, workspace ? layout.workspace() : layout.tmp())) {
            return work.run(tree.root());
        }
    }

    public ReviewCalls reviews() {
        return new ReviewCalls(runtimes, store, openSandboxes, call);
    }

    /** Where the process that holds the sandbox listens for operators. */
    public Path holderSocket(SandboxAddress address) {
        return new SandboxFolder(store.folder(Kind.SANDBOX, address)).socket();
    }
}
