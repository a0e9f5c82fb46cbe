package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreePath;
import dev.bulkhead.runtime.tree.Whiteouts;
import java.io.IOException;
import java.util.Optional;

/** The requests that look up, make, move and remove names. */
final class NameOperations {
    /** Drops setuid and setgid. */
    static final int MODE_MASK = 01777;

    private static final boolean ROOT = Programs.runningAsRoot();
    private static final int RENAME_NOREPLACE = 1;

    private interface Maker {
        void make(Descriptor folder, FileName name) throws IOException;
    }

    private final NodeTable nodes;
    private final OpenFiles openFiles;
    private final FileAudit record;
    private final WriteDrafts drafts;
    private final IndexViews views;
    private final GitCheckouts checkouts;

    NameOperations(
            NodeTable nodes,
            OpenFiles openFiles,
            FileAudit record,
            WriteDrafts drafts,
            IndexViews views,
            GitCheckouts checkouts) {
        this.drafts = drafts;
        this.views = views;
        this.checkouts = checkouts;
        this.record = record;
        this.nodes = nodes;
        this.openFiles = openFiles;
    }

    FuseReply lookUp(FuseNode parent, FileName name) throws IOException {
        drafts.reveal(name);
        try (OpenPath folder = parent.locate()) {
            Optional<Stat> stat = visible(folder, name);
            if (stat.isEmpty() && folder.hides(name)) {
                record.hidden(parent, name);
            }
            if (stat.isPresent()) {
                FuseNode node = nodes.lookedUp(parent, name, stat.get());
                return new FuseReply().entry(node, views.shown(node, stat.get()));
            }
            // git may be shown a placeholder at a withheld name, so the guest must ask again each time.
            if (parent.share.guard().isPresent()
                    && parent.share.withholds(MountGuard.names(folder.routeTo(name)), true)) {
                nodes.unlink(parent, name);
                return new FuseReply().noEntry(0);
            }
            return new FuseReply().noEntry(nodes.missed(parent, name));
        }
    }

    static Optional<Stat> visible(OpenPath folder, FileName name) throws Errno {
        return folder.hides(name)
                ? Optional.empty()
                : folder.path().find(name).filter(stat -> folder.shows(stat.type()));
    }

    static void requireVisible(OpenPath folder, FileName name) throws Errno {
        if (visible(folder, name).isEmpty()) {
            throw new Errno(Errno.ENOENT);
        }
    }

    FuseReply makeFolder(FuseNode parent, FuseRequest request) throws IOException {
        int mode = request.nextInt() & MODE_MASK;
        request.skip(4);
        FileName name = request.nextName();
        return make(parent, name, Stat.FOLDER | mode, (folder, made) -> folder.makeFolder(made, mode));
    }

    FuseReply makeNode(FuseNode parent, FuseRequest request) throws IOException {
        int mode = request.nextInt() & (Stat.TYPE_MASK | MODE_MASK);
        request.skip(12);
        FileName name = request.nextName();
        return make(parent, name, mode, (folder, made) -> folder.makeNode(made, mode));
    }

    FuseReply makeLink(FuseNode parent, FuseRequest request) throws IOException {
        FileName name = request.nextName();
        byte[] target = request.nextString();
        if (Whiteouts.isReserved(target)) {
            throw new Errno(Errno.EINVAL);
        }
        return make(parent, name, Stat.LINK | 0777, (folder, made) -> folder.makeLink(made, target));
    }

    FuseReply create(FuseNode parent, FuseRequest request) throws IOException {
        int flags = request.nextInt();
        int mode = request.nextInt() & MODE_MASK;
        request.skip(8);
        FileName name = request.nextName();
        openFiles.requireRoom();
        synchronized (parent.share.diskUsage()) {
            try (OpenPath folder = parent.locate()) {
                requireAddable(folder, name, Stat.FILE);
                if (!OpenFiles.isExclusive(flags) && visible(folder, name).isPresent()) {
                    // It appeared since the guest looked. This makes the guest look again and open it.
                    throw new Errno(Errno.ESTALE);
                }
                checkouts.beforeCreate(folder, name);
                Descriptor file =
                        folder.path().add(name, (place, made) -> drafts.create(parent.share, place, made, mode));
                try {
                    Stat stat = adopt(folder, name, file, Stat.FILE | mode);
                    FuseNode node = nodes.lookedUp(parent, name, stat);
                    checkouts.created(request.process(), parent, folder, name, stat);
                    return openFiles.opened(new FuseReply().entry(node, stat), node, file, stat, true, flags);
                } catch (IOException e) {
                    file.close();
                    throw e;
                }
            }
        }
    }

    private FuseReply make(FuseNode parent, FileName name, int mode, Maker maker) throws IOException {
        synchronized (parent.share.diskUsage()) {
            try (OpenPath folder = parent.locate()) {
                requireAddable(folder, name, mode & Stat.TYPE_MASK);
                try (Descriptor made = add(folder, name, maker)) {
                    Stat own = adopt(folder, name, made, mode);
                    // A new folder may lie over others.
                    Stat stat = own.isFolder() && parent.share.layers().isPresent()
                            ? folder.path().stat(name)
                            : own;
                    return new FuseReply().entry(nodes.lookedUp(parent, name, stat), stat);
                }
            }
        }
    }

    private static Descriptor add(OpenPath folder, FileName name, Maker maker) throws IOException {
        return folder.path().add(name, (place, made) -> {
            maker.make(place, made);
            return place.child(made);
        });
    }

    private static void requireAddable(OpenPath folder, FileName name, int type) throws IOException {
        folder.share().requireWritable();
        if (!folder.shows(type)) {
            throw new FileRefusal(
                    Errno.EPERM, folder.share().at() + " takes only files, folders, links, sockets and FIFOs.");
        }
        if (folder.route().size() >= FuseNode.MAX_DEPTH) {
            throw new Errno(Errno.ENAMETOOLONG);
        }
        if (folder.share().guard().isPresent()) {
            folder.share().guard().get().checkCreate(folder, name, type);
        }
        folder.share().requireRoom(0, 1);
    }

    /** Counts a new file, and undoes what the server's own umask and user id did to it. */
    private static Stat adopt(OpenPath folder, FileName name, Descriptor made, int mode) throws IOException {
        folder.share().diskUsage().add(0, 1);
        Stat stat = made.stat();
        if (stat.type() != (mode & Stat.TYPE_MASK) || (!stat.isFolder() && stat.links() > 1)) {
            throw new Errno(Errno.ESTALE); // something else has taken the name already
        }
        try {
            if (stat.type() != Stat.LINK && (stat.mode() & MODE_MASK) != (mode & MODE_MASK)) {
                made.setMode(mode & MODE_MASK);
            }
            if (ROOT) {
                Stat home = folder.stat();
                made.setOwner(home.user(), home.group());
            }
        } catch (Errno e) {
            // Some file systems have neither modes nor owners.
        }
        if (folder.share().guard().isPresent()) {
            folder.share().guard().get().created(folder, name);
        }
        return made.stat();
    }

    FuseReply addName(FuseNode parent, FuseRequest request) throws IOException {
        FuseNode source = nodes.get(request.nextLong());
        FileName name = request.nextName();
        requireSameShare(parent, source);
        synchronized (parent.share.diskUsage()) {
            try (OpenPath folder = parent.locate();
                    OpenPath file = source.locate()) {
                // A second name is a way to write, so the first must be writable too.
                OpenFiles.requireChangeable(file);
                requireAddable(folder, name, source.identity.type());
                Descriptor content = file.path().writable();
                add(folder, name, (place, made) -> place.addName(made, content)).close();
                parent.share.diskUsage().add(0, 1);
                Stat stat = file.stat();
                if (source.is(stat)) {
                    nodes.willGainName(source);
                }
                return new FuseReply().entry(nodes.lookedUp(parent, name, stat), stat);
            }
        }
    }

    FuseReply remove(FuseNode parent, FileName name, boolean isFolder) throws IOException {
        parent.share.requireWritable();
        drafts.reveal(name);
        synchronized (parent.share.diskUsage()) {
            try (OpenPath folder = parent.locate()) {
                requireVisible(folder, name);
                if (parent.share.guard().isPresent()) {
                    checkRemove(parent.share.guard().get(), folder, name, isFolder);
                }
                // A network file system would keep a file that is still open under another name.
                TreePath held = parent.watched ? folder.path().child(name) : null;
                try {
                    folder.path().remove(name, isFolder).ifPresent(parent.share.diskUsage()::removed);
                } finally {
                    if (held != null) {
                        LateClosing.close(held);
                    }
                }
                nodes.unlink(parent, name);
                drafts.finish(name);
                return new FuseReply();
            }
        }
    }

    /** git tries to remove the folders above each file that it removes, .git too, which is no attempt on them. */
    private static void checkRemove(MountGuard guard, OpenPath folder, FileName name, boolean isFolder)
            throws IOException {
        try {
            guard.checkRemove(folder, name);
        } catch (FileRefusal refusal) {
            try (TreePath target = folder.path().child(name)) {
                throw isFolder && target.stat().isFolder() && !isEmpty(target) ? new Errno(Errno.ENOTEMPTY) : refusal;
            }
        }
    }

    private static boolean isEmpty(TreePath folder) {
        try {
            return folder.list(0).isEmpty();
        } catch (Errno e) {
            return e.number() != Errno.EFBIG;
        }
    }

    FuseReply rename(FuseNode parent, FuseRequest request, boolean hasFlags) throws IOException {
        FuseNode newParent = nodes.get(request.nextLong());
        int flags = hasFlags ? (int) request.nextLong() : 0;
        FileName name = request.nextName();
        FileName newName = request.nextName();
        if ((flags & ~RENAME_NOREPLACE) != 0) {
            throw new Errno(Errno.EINVAL);
        }
        requireSameShare(parent, newParent);
        parent.share.requireWritable();
        drafts.reveal(name);
        synchronized (parent.share.diskUsage()) {
            try (OpenPath from = parent.locate();
                    OpenPath to = newParent.locate()) {
                requireVisible(from, name);
                Optional<Stat> replaced = to.path().find(newName);
                if (parent.share.guard().isPresent()) {
                    parent.share.guard().get().checkMove(from, name, to, newName);
                }
                if (replaced.isPresent() && !to.shows(replaced.get().type())) {
                    throw new Errno(Errno.EPERM);
                }
                boolean rewritten = parent.equals(newParent)
                        && name.toString().equals(IndexViews.LOCK)
                        && newName.toString().equals(GitIndex.NAME)
                        && views.unmark(from);
                if (replaced.isPresent() && name.toString().startsWith(GuestFiles.DRAFT_PREFIX)) {
                    inherit(from, name, to, newName);
                }
                from.path().rename(name, to.path(), newName, flags == 0).ifPresent(parent.share.diskUsage()::removed);
                if (replaced.isEmpty() && parent.share.guard().isPresent()) {
                    parent.share.guard().get().gainedName(to, newName);
                }
                nodes.moved(parent, name, newParent, newName);
                if (rewritten) {
                    // What the guest has cached of the file is wrong, and a stale node makes it look again.
                    nodes.unlink(newParent, newName);
                }
                drafts.finish(name);
                return new FuseReply();
            }
        }
    }

    /**
     * Gives write_file's draft the owner and extended attributes of the file that it replaces, which the
     * guest cannot see. Where that is not allowed, EBUSY makes the agent write in place.
     */
    private static void inherit(OpenPath from, FileName draftName, OpenPath to, FileName oldName) throws Errno {
        try (TreePath written = from.path().child(draftName);
                TreePath replaced = to.path().child(oldName)) {
            if (written.isLower() || replaced.isLower()) {
                return;
            }
            Descriptor draft = written.descriptor();
            Descriptor old = replaced.descriptor();
            Stat had = old.stat();
            Stat has = draft.stat();
            if (!had.isFile() || !has.isFile() || has.links() > 1) {
                return;
            }
            draft.copyAttributesFrom(old);
            try {
                if (had.user() != has.user() || had.group() != has.group()) {
                    draft.setOwner(had.user(), had.group());
                }
            } catch (Errno e) {
                throw new Errno(Errno.EBUSY);
            }
        }
    }

    private static void requireSameShare(FuseNode one, FuseNode other) throws Errno {
        if (!one.share.equals(other.share)) {
            throw new Errno(Errno.EXDEV);
        }
    }
}
