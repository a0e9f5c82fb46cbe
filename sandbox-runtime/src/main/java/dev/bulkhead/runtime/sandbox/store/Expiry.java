package dev.bulkhead.runtime.sandbox.store;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.review.ReviewFolder;
import dev.bulkhead.runtime.review.Unapplied;
import dev.bulkhead.runtime.sandbox.store.SandboxStore.Kind;
import dev.bulkhead.runtime.tree.TreeCopy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Optional;

/** Removes the sandboxes whose time is up, and leaves word of that for whoever asks for one next. */
public final class Expiry {
    private static final Duration TOMBSTONE_LIFE = Duration.ofDays(90);
    private static final int TOMBSTONE_FORMAT = 1;
    private static final String KEPT = "Its unapplied changes to reviewed mounts have been kept";

    private final SandboxStore store;
    private final Path tombstones;

    Expiry(SandboxStore store, Path state) {
        this.store = store;
        tombstones = state.resolve("expired");
    }

    /** Removes a locked sandbox. Changes that wait for review stay, in an otherwise empty one that waits for its owner. */
    public void expire(SandboxAddress address, Instant when) throws IOException, InterruptedException {
        SandboxFolder layout = new SandboxFolder(store.folder(Kind.SANDBOX, address));
        boolean keepsChanges = Unapplied.anyIn(layout.reviews());
        Folders.createPrivate(tombstones);
        ObjectNode word = StoredJson.create(TOMBSTONE_FORMAT)
                .put("expired", when.truncatedTo(ChronoUnit.SECONDS).toString());
        StoredJson.write(tombstone(address), keepsChanges ? word.put("keptChanges", true) : word);
        if (!keepsChanges) {
            store.delete(Kind.SANDBOX, address, "", "expired");
            return;
        }
        try (StagingFolder draft = store.draft()) {
            SandboxFolder empty = SandboxFolder.create(draft.path());
            for (ReviewFolder review : ReviewFolder.in(layout.reviews())) {
                review.copyTo(empty.reviews(), new TreeCopy((path, content) -> {}));
            }
            SandboxManifest manifest = new SandboxManifest(address.owner());
            manifest.epoch = SandboxManifest.read(layout.folder()).epoch + 1;
            manifest.notes.add("This sandbox has no files or packages from before. " + KEPT + ".");
            manifest.write(empty.folder());
            store.replace(address, draft);
        }
        store.events.ended(Kind.SANDBOX, address.scope(), "expired, but for its unapplied changes", true);
        store.sweepBases(address.owner());
    }

    /** Throws, once, if a sandbox of this name has expired. */
    public void report(SandboxAddress address) throws IOException {
        Path tombstone = tombstone(address);
        if (!Files.exists(tombstone)) {
            return;
        }
        JsonNode word = StoredJson.readIfIntact(tombstone, TOMBSTONE_FORMAT).orElse(MissingNode.getInstance());
        boolean keptChanges = word.path("keptChanges").asBoolean();
        if (keptChanges || !store.exists(Kind.SANDBOX, address)) {
            forget(address);
            throw new Fault(
                    Fault.Code.EXPIRED,
                    "This sandbox expired"
                            + (word.has("expired")
                                    ? " at " + word.path("expired").asText()
                                    : "")
                            + " (lifecycle.expire-after or max-age), and its files, packages and processes are gone. "
                            + (keptChanges
                                    ? KEPT + ". Call again to go on with them."
                                    : "Call again to start an empty one of the same name."));
        }
    }

    void forget(SandboxAddress address) throws IOException {
        Files.deleteIfExists(tombstone(address));
    }

    private Path tombstone(SandboxAddress address) {
        return tombstones.resolve(address.owner().id() + "-" + address.name());
    }

    /** Removes the expired sandboxes that no process holds, and old tombstones. */
    void sweep() throws IOException, InterruptedException {
        for (Path folder : store.list(Kind.SANDBOX, Optional.empty())) {
            try {
                if (SandboxManifest.read(folder).hasExpired()) {
                    expireIfFree(folder);
                }
            } catch (Fault | IOException e) {
                // One that cannot be read is left for its owner to be told about.
            }
        }
        for (Path tombstone : Folders.list(tombstones)) {
            if (tombstone.toFile().lastModified()
                    < Instant.now().minus(TOMBSTONE_LIFE).toEpochMilli()) {
                Files.deleteIfExists(tombstone);
            }
        }
    }

    private void expireIfFree(Path folder) throws IOException, InterruptedException {
        Optional<SandboxOwnership.Claim> claim = store.ownership.tryClaim(
                Kind.SANDBOX, SandboxStore.addressOf(folder, store.read(folder, Optional.empty())));
        if (claim.isPresent()) {
            try (SandboxOwnership.Claim unused = claim.get()) {
                SandboxManifest manifest = store.read(folder, Optional.empty());
                if (manifest.hasExpired()) {
                    expire(SandboxStore.addressOf(folder, manifest), manifest.expires);
                }
            }
        }
    }
}
