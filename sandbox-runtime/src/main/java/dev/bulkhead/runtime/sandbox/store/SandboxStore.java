package dev.bulkhead.runtime.sandbox.store;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.bulkhead.policy.Lifecycle;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.ScratchFolder;
import dev.bulkhead.runtime.review.Unapplied;
import dev.bulkhead.runtime.templates.TemplateStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The sandboxes and snapshots in a state folder. Each comes and goes by one rename, so a kill leaves none half made. */
public final class SandboxStore {
    private static final Duration LOCK_PATIENCE = Duration.ofSeconds(10);

    /** The two kinds of stored folder. */
    public enum Kind {
        SANDBOX("sandboxes", "sandbox"),
        SNAPSHOT("snapshots", "snapshot");

        final String plural;
        public final String word;

        Kind(String plural, String word) {
            this.plural = plural;
            this.word = word;
        }
    }

    public final SandboxEvents events;
    public final SharedBases bases;
    public final Expiry expiry;
    private final BaseUsers baseUsers;
    private final Path state;
    public final SandboxOwnership ownership = new FolderOwnership(this::folder);
    private final Supplier<PolicySet> policies;
    private final TemplateStore templates;

    public SandboxStore(Path state, Supplier<PolicySet> policies, TemplateStore templates, SandboxEvents events) {
        this.state = state;
        this.policies = policies;
        this.templates = templates;
        this.events = events;
        bases = new SharedBases(state);
        expiry = new Expiry(this, state);
        baseUsers = new BaseUsers(this, state.resolve("drafts"));
    }

    private Lifecycle lifecycleOf(Owner owner) {
        return policies.get().of(owner.tenant()).lifecycle();
    }

    public Path folder(Kind kind, SandboxAddress address) {
        return state.resolve(kind.plural)
                .resolve(address.owner().id())
                .resolve(address.name().text());
    }

    public boolean exists(Kind kind, SandboxAddress address) {
        return Files.isDirectory(folder(kind, address));
    }

    /** Those of one owner, or of all. */
    public List<Path> list(Kind kind, Optional<Owner> owner) throws IOException {
        List<Path> found = new ArrayList<>();
        Path all = state.resolve(kind.plural);
        for (Path home : owner.isPresent() ? List.of(all.resolve(owner.get().id())) : Folders.list(all)) {
            try {
                Folders.list(home).stream().filter(SandboxStore::isStored).forEach(found::add);
            } catch (NoSuchFileException e) {
                // Its last entry has just gone.
            }
        }
        return found;
    }

    /** A file manager or a backup may have left something else beside them. */
    private static boolean isStored(Path folder) {
        return SandboxName.isValid(folder.getFileName().toString()) && Files.isDirectory(folder);
    }

    /** The folder's place says whose it is. If its manifest does not agree, that is damaged. */
    public SandboxManifest read(Path folder, Optional<Owner> owner) throws IOException {
        SandboxManifest manifest = SandboxManifest.read(folder);
        if (!isHomeOf(folder, manifest.owner)) {
            manifest.damaged.add("owner");
            manifest.owner = owner.isPresent() ? owner.get() : ownerOf(folder);
        }
        return manifest;
    }

    private static boolean isHomeOf(Path folder, Owner owner) {
        return owner.isKnown() && parent(folder).endsWith(owner.id());
    }

    /** An owner's id is a hash, so only their other sandboxes and snapshots can tell who they are. */
    public Owner ownerOf(Path folder) throws IOException {
        Owner unknown = Owner.unknown(parent(folder).getFileName().toString());
        for (Kind kind : Kind.values()) {
            for (Path other : list(kind, Optional.of(unknown))) {
                try {
                    Owner owner = SandboxManifest.read(other).owner;
                    if (isHomeOf(folder, owner)) {
                        return owner;
                    }
                } catch (IOException | Fault e) {
                    // The next may be readable.
                }
            }
        }
        return unknown;
    }

    /** Reads a locked one's manifest, and repairs what is damaged or missing in its folder. */
    public SandboxManifest readAndRepair(Kind kind, SandboxAddress address) throws IOException {
        Path folder = folder(kind, address);
        SandboxManifest manifest = read(folder, Optional.of(address.owner()));
        if (!manifest.damaged.isEmpty() && kind == Kind.SANDBOX) {
            manifest.touch(lifecycleOf(address.owner()));
        }
        SandboxRepair.run(new SandboxFolder(folder), manifest, templates, bases);
        return manifest;
    }

    /** The folders and manifests of all of a tenant's users. */
    public Map<Path, SandboxManifest> ofTenant(Kind kind, String tenant) throws IOException {
        Map<Path, SandboxManifest> found = new HashMap<>();
        Set<Path> othersHomes = new HashSet<>();
        for (Path folder : list(kind, Optional.empty())) {
            try {
                if (!othersHomes.contains(parent(folder))) {
                    SandboxManifest manifest = read(folder, Optional.empty());
                    if (manifest.owner.tenant().equals(tenant)) {
                        found.put(folder, manifest);
                    } else {
                        othersHomes.add(parent(folder));
                    }
                }
            } catch (IOException | Fault e) {
                // It has just been deleted, or it cannot be read, which using it reports.
            }
        }
        return found;
    }

    public StagingFolder draft() throws IOException {
        return new StagingFolder(state.resolve("drafts"));
    }

    /** Empty if there is none of that name. */
    public Optional<SandboxOwnership.Claim> claim(Kind kind, SandboxAddress address)
            throws IOException, InterruptedException {
        long deadline = System.nanoTime() + LOCK_PATIENCE.toNanos();
        for (; exists(kind, address); Thread.sleep(20)) {
            Optional<SandboxOwnership.Claim> claim = ownership.tryClaim(kind, address);
            if (claim.isPresent()) {
                return claim;
            }
            if (System.nanoTime() > deadline) {
                throw new Fault(
                        Fault.Code.BUSY,
                        ownership.isOwnedByAnotherProcess(kind, address)
                                ? "Another Bulkhead process is using the " + kind.word + " " + address.name()
                                        + ". Use another name, or wait until that process lets go of it, as it does"
                                        + " when the sandbox pauses."
                                : "Another call is copying or removing the " + kind.word + " " + address.name()
                                        + ". Try again shortly.");
            }
        }
        return Optional.empty();
    }

    public SandboxOwnership.Claim require(Kind kind, SandboxAddress address) throws IOException, InterruptedException {
        return claim(kind, address).orElseThrow(() -> missing(kind, address));
    }

    public static Fault missing(Kind kind, SandboxAddress address) {
        return new Fault(
                Fault.Code.NOT_FOUND,
                "There is no " + kind.word + " named " + address.name() + ". The action list shows those that exist.");
    }

    /** Makes an empty sandbox. Returns false if another process has just done so. */
    public boolean create(SandboxAddress address) throws IOException, InterruptedException {
        return create(
                address,
                manifest -> manifest.notes.add("This sandbox is new: it has no files or packages from before."));
    }

    /** The same, and {@code completion} has the last word on its manifest. */
    public boolean create(SandboxAddress address, Consumer<SandboxManifest> completion)
            throws IOException, InterruptedException {
        try (StagingFolder draft = draft()) {
            SandboxFolder layout = SandboxFolder.create(draft.path());
            SandboxManifest manifest = new SandboxManifest(address.owner());
            manifest.touch(lifecycleOf(address.owner()));
            completion.accept(manifest);
            manifest.write(layout.folder());
            return add(Kind.SANDBOX, address, draft);
        }
    }

    /** Returns false if the name is taken. */
    public boolean add(Kind kind, SandboxAddress address, StagingFolder draft)
            throws IOException, InterruptedException {
        try (FolderLock unused = lockNames()) {
            if (exists(kind, address)) {
                return false;
            }
            requireRoom(kind, address.owner());
            Folders.createPrivate(parent(folder(kind, address)));
            long bytes = SandboxManifest.read(draft.path()).bytes;
            Files.move(draft.path(), folder(kind, address), ATOMIC_MOVE);
            events.stores(kind, address, bytes);
            if (kind == Kind.SANDBOX) {
                expiry.forget(address);
            }
            return true;
        }
    }

    public void requireRoom(Kind kind, Owner owner) throws IOException {
        Lifecycle lifecycle = lifecycleOf(owner);
        int most = kind == Kind.SANDBOX ? lifecycle.maxSandboxes() : lifecycle.maxSnapshots();
        if (list(kind, Optional.of(owner)).size() >= most) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "You have " + most + " " + kind.plural + ", which is the limit (lifecycle.max-" + kind.plural
                            + "). Delete one first.");
        }
        OptionalInt quota =
                policies.get().server().operations().quotasOf(owner.tenant()).sandboxes();
        if (kind == Kind.SANDBOX
                && quota.isPresent()
                && ofTenant(kind, owner.tenant()).size() >= quota.getAsInt()) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "Your tenant may have " + quota.getAsInt()
                            + " sandboxes in all (quotas.sandboxes), and has no room for another."
                            + " Use one that you have, or delete one first.");
        }
    }

    /** Swaps a locked sandbox for a draft, which then holds the old one. */
    public void replace(SandboxAddress address, StagingFolder draft) throws IOException, InterruptedException {
        try (FolderLock unused = lockNames();
                Descriptor drafts = Descriptor.of(parent(draft.path()));
                Descriptor home = Descriptor.of(parent(folder(Kind.SANDBOX, address)))) {
            drafts.exchange(
                    FileName.of(draft.path().getFileName().toString()),
                    home,
                    FileName.of(address.name().text()));
        }
        events.stores(Kind.SANDBOX, address, SandboxManifest.read(folder(Kind.SANDBOX, address)).bytes);
    }

    /** Removes a locked one. */
    public void delete(Kind kind, SandboxAddress address, String call, String reason)
            throws IOException, InterruptedException {
        Path doomed = folder(kind, address);
        StagingFolder bin = binFor(doomed);
        boolean gone = false;
        try (bin;
                FolderLock unused = lockNames()) {
            Files.move(doomed, bin.path(), ATOMIC_MOVE);
            gone = true;
            events.stores(kind, address, 0);
            if (Folders.list(parent(doomed)).isEmpty()) {
                Files.delete(parent(doomed));
            }
        } finally {
            if (gone) {
                events.ended(kind, address.scope().inCall(call), reason, !Files.exists(bin.path()));
            }
        }
        sweepBases(address.owner());
    }

    /** On a full disk even a folder cannot be made, so some of what is to be removed goes first. */
    private StagingFolder binFor(Path doomed) throws IOException {
        try {
            return draft();
        } catch (IOException full) {
            SandboxFolder layout = new SandboxFolder(doomed);
            for (Path part : List.of(layout.paused(), layout.output(), layout.tmp(), layout.workspace())) {
                Folders.delete(part);
            }
            return draft();
        }
    }

    /** Drops a locked sandbox's saved VM, and the whole sandbox if it has no files and is not {@code wanted}. */
    public void keepOnlyFiles(SandboxAddress address, boolean wanted) throws IOException, InterruptedException {
        SandboxFolder layout = new SandboxFolder(folder(Kind.SANDBOX, address));
        if (!wanted
                && Folders.list(layout.workspace()).isEmpty()
                && Folders.list(layout.tmp()).isEmpty()
                && BaseLink.in(layout).isEmpty()
                && !Unapplied.anyIn(layout.reviews())) {
            delete(Kind.SANDBOX, address, "", "deleted");
            return;
        }
        if (Files.exists(layout.paused())) {
            SandboxManifest manifest = readAndRepair(Kind.SANDBOX, address);
            manifest.bytes = Math.max(0, manifest.bytes - Folders.allocated(layout.paused()));
            try (StagingFolder bin = draft()) {
                Files.move(layout.paused(), bin.path(), ATOMIC_MOVE);
            }
            manifest.write(layout.folder());
            events.stores(Kind.SANDBOX, address, manifest.bytes);
        }
        events.ended(Kind.SANDBOX, address.scope(), "stopped", true);
    }

    FolderLock lockNames() throws IOException, InterruptedException {
        return FolderLock.acquire(Folders.createPrivate(state.resolve(Kind.SANDBOX.plural)), LOCK_PATIENCE, () -> {});
    }

    /** Removes the expired sandboxes that no process holds, old tombstones, unused bases, and what killed processes left. */
    public void sweep() throws IOException, InterruptedException {
        ScratchFolder.sweep(state.resolve("drafts"));
        expiry.sweep();
        baseUsers.sweep(Optional.empty());
    }

    public void sweepBases(Owner owner) throws IOException, InterruptedException {
        baseUsers.sweep(Optional.of(owner));
    }

    /** Makes the large volumes of a locked sandbox, which no VM uses, quick to copy. */
    public void freeze(SandboxAddress address) throws IOException, InterruptedException {
        bases.freeze(new SandboxFolder(folder(Kind.SANDBOX, address)), address.owner(), this::lockNames);
    }

    /** Undoes {@link #freeze} where the copies have gone. Returns whether there was anything to look at. */
    public boolean reclaimBases(SandboxAddress address) throws IOException, InterruptedException {
        SandboxFolder layout = new SandboxFolder(folder(Kind.SANDBOX, address));
        if (BaseLink.in(layout).isEmpty()) {
            return false;
        }
        bases.reclaim(layout, baseUsers.namedByOthers(address));
        return true;
    }

    private static Path parent(Path path) {
        return Objects.requireNonNull(path.getParent());
    }

    public static SandboxAddress addressOf(Path folder, SandboxManifest manifest) {
        return new SandboxAddress(
                manifest.owner, new SandboxName(folder.getFileName().toString()));
    }
}
