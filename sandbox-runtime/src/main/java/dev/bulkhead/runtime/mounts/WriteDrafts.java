package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.ScratchFolder;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The files that write_file fills before they take their place. A draft has no name on the host until the moment of
 * its rename, so no program sees it and a kill leaves nothing. While it has one, it is in the journal.
 */
final class WriteDrafts implements AutoCloseable {
    /** The agent writes one at a time. */
    private static final int MAX_DRAFTS = 8;

    private static final class Pending {
        final DiskUsage diskUsage;
        final Descriptor folder;
        final Descriptor file;
        final Stat.Identity identity;

        /** Set while the draft has its name. */
        @Nullable
        ScratchFolder listed;

        Pending(DiskUsage diskUsage, Descriptor folder, Descriptor file, Stat.Identity identity) {
            this.diskUsage = diskUsage;
            this.folder = folder;
            this.file = file;
            this.identity = identity;
        }
    }

    private final Optional<DraftJournal> journal;
    private final Map<FileName, Pending> drafts = new HashMap<>();

    /** Only write_file's VM is given a journal. In any other, a file with a draft's name is the user's own. */
    WriteDrafts(Optional<DraftJournal> journal) {
        this.journal = journal;
        journal.ifPresent(DraftJournal::sweep);
    }

    /** Makes a file, which may be a draft. */
    Descriptor create(Share share, Descriptor here, FileName name, int mode) throws IOException {
        if (journal.isEmpty() || !name.toString().startsWith(GuestFiles.DRAFT_PREFIX)) {
            return here.create(name, Descriptor.READ_WRITE, mode);
        }
        if (drafts.containsKey(name) || here.find(name).isPresent()) {
            throw new Errno(Errno.EEXIST);
        }
        if (drafts.size() == MAX_DRAFTS) {
            throw new Errno(Errno.ENFILE);
        }
        ScratchFolder listed = null;
        Descriptor file;
        try {
            file = here.createUnnamed(mode);
        } catch (Errno e) {
            if (e.number() != Errno.EOPNOTSUPP) {
                throw e;
            }
            // NFS and some other file systems have no files without names.
            listed = journal.get().add(here, name);
            file = createListed(here, name, mode, listed);
        }
        Pending draft = new Pending(
                share.diskUsage(), here.duplicate(), file, file.stat().identity());
        draft.listed = listed;
        draft.diskUsage.opened(draft.identity);
        drafts.put(name, draft);
        return file.duplicate();
    }

    private static Descriptor createListed(Descriptor folder, FileName name, int mode, ScratchFolder listed)
            throws IOException {
        try {
            return folder.create(name, Descriptor.READ_WRITE, mode);
        } catch (Errno e) {
            listed.close();
            throw e;
        }
    }

    /** The guest is about to use this name. If it is a draft's, the draft gets it. */
    void reveal(FileName name) throws IOException {
        Pending draft = drafts.get(name);
        if (draft != null && draft.listed == null) {
            draft.listed = journal.orElseThrow().add(draft.folder, name);
            try {
                draft.folder.addName(name, draft.file);
            } catch (Errno e) {
                draft.diskUsage.add(0, -1);
                finish(name);
                throw e;
            }
        }
    }

    /** The name has been moved or removed. */
    void finish(FileName name) {
        Pending draft = drafts.remove(name);
        if (draft == null) {
            return;
        }
        draft.diskUsage.closing(draft.identity, draft.file);
        draft.file.close();
        draft.folder.close();
        try {
            if (draft.listed != null) {
                draft.listed.close();
            }
        } catch (IOException e) {
            // The next sweep removes the entry.
        }
    }

    /** Removes the drafts of a VM that has ended in mid-write. */
    @Override
    public void close() {
        Map.copyOf(drafts).forEach((name, draft) -> {
            try {
                if (draft.folder.stat(name).identity().equals(draft.identity)) {
                    draft.folder.remove(name, false);
                }
            } catch (Errno e) {
                // It has no name.
            }
            draft.diskUsage.add(0, -1);
            finish(name);
        });
    }
}
