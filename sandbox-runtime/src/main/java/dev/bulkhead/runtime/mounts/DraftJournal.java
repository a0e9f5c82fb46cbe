package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.ScratchFolder;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Lists, in the state folder, the drafts that have a name in a volume or a mount. A sweep removes just those of killed
 * servers, so it never goes by what a user's file is called.
 */
final class DraftJournal {
    private static final System.Logger LOG = System.getLogger(DraftJournal.class.getName());
    private static final int FORMAT = 1;
    private static final String FILE = "draft.json";

    @SuppressWarnings("ArrayRecordComponent") // It is stored, and never compared.
    private record StoredDraft(byte[] folder, String name) {}

    private final Path all;

    DraftJournal(Path stateFolder) {
        all = stateFolder.resolve("writes");
    }

    /** Call this before the name is made, and close the result once it has gone. */
    ScratchFolder add(Descriptor folder, FileName name) throws IOException {
        ScratchFolder entry = ScratchFolder.create(all);
        try {
            StoredDraft draft = new StoredDraft(folder.realPath(), name.toString());
            Files.writeString(
                    entry.path().resolve(FILE), StoredJson.tree(FORMAT, draft).toString());
            return entry;
        } catch (IOException e) {
            entry.close();
            throw e;
        }
    }

    void sweep() {
        try {
            for (Path entry : Folders.list(all)) {
                Optional<FolderLock> orphaned = FolderLock.tryAcquire(entry);
                if (orphaned.isPresent()) {
                    try (FolderLock unused = orphaned.get()) {
                        removeDraft(entry.resolve(FILE));
                        Folders.delete(entry);
                    }
                }
            }
        } catch (IOException e) {
            LOG.log(System.Logger.Level.WARNING, "Could not sweep " + all + ": " + e.getMessage());
        }
    }

    private static void removeDraft(Path record) {
        try (Descriptor top = Descriptor.of(Path.of("/"))) {
            StoredDraft draft = StoredJson.read(record, FORMAT, StoredDraft.class);
            if (draft.folder().length > 0 && draft.name().startsWith(GuestFiles.DRAFT_PREFIX)) {
                try (Descriptor folder = top.below(FileName.split(draft.folder()))) {
                    folder.remove(FileName.of(draft.name()), false);
                }
            }
        } catch (IOException | Fault e) {
            // The server was killed before the draft had its name, or after it had taken its place.
        }
    }
}
