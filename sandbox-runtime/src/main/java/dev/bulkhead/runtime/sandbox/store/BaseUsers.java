package dev.bulkhead.runtime.sandbox.store;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds out which folders still name a base. The store's lock on names keeps them from moving meanwhile. */
record BaseUsers(SandboxStore store, Path drafts) {
    /** The bases that an owner's sandboxes and snapshots, or any drafts, name. */
    private Set<String> named(String ownerId, Optional<Path> except) throws IOException {
        List<Path> folders = new ArrayList<>();
        for (SandboxStore.Kind kind : SandboxStore.Kind.values()) {
            folders.addAll(store.list(kind, Optional.of(Owner.unknown(ownerId))));
        }
        Folders.list(drafts).forEach(scratch -> folders.add(scratch.resolve("draft")));
        except.ifPresent(folders::remove);
        return SharedBases.namedBy(folders);
    }

    Set<String> namedByOthers(SandboxAddress address) throws IOException, InterruptedException {
        try (FolderLock unused = store.lockNames()) {
            return named(address.owner().id(), Optional.of(store.folder(SandboxStore.Kind.SANDBOX, address)));
        }
    }

    /** Removes the bases that nothing names, of one owner or of all. */
    void sweep(Optional<Owner> owner) throws IOException, InterruptedException {
        for (Map.Entry<String, List<Path>> owned : store.bases.byOwner().entrySet()) {
            if (owner.isPresent() && !owner.get().id().equals(owned.getKey())) {
                continue;
            }
            try (StagingFolder bin = store.draft();
                    FolderLock unused = store.lockNames()) {
                Set<String> named = named(owned.getKey(), Optional.empty());
                for (Path base : owned.getValue()) {
                    if (!named.contains(base.getFileName().toString()) && Files.exists(base)) {
                        Files.move(base, Files.createDirectories(bin.path()).resolve(base.getFileName()), ATOMIC_MOVE);
                    }
                }
            } catch (Fault unreadable) {
                // One of the owner's folders is a newer Bulkhead's, and may name any of them.
            }
        }
    }
}
