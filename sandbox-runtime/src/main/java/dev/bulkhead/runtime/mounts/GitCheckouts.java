package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.mounts.IndexLock.Placeholder;
import dev.bulkhead.runtime.mounts.StoredTables.StoredLock;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Lets git finish a checkout, reset, merge or clone that would write a hidden or protected file. For the process that
 * holds an index's lock, such a write seems to work, changes nothing on the host, and is noted and recorded as refused.
 * A plain refusal would stop git half-way, with an index that the next commit would take for the user's wish.
 *
 * <p>The guest says which process is asking. It gains nothing by lying, since nothing here touches a file.
 */
final class GitCheckouts {
    /** Above the numbers of all nodes. */
    private static final long FIRST_ID = 1L << 62;

    private static final int MAX_LOCKS = 64;
    private static final int NAME_BYTES = 320;
    private static final int DIRECT_IO = 1;

    private final NodeTable nodes;
    private final IndexViews views;
    private final FileAudit record;
    private final RefusalNotes notes;
    private final VmLimitShare memory;
    private final Map<Integer, IndexLock> byProcess = new LinkedHashMap<>();
    private long lastId = FIRST_ID;

    GitCheckouts(NodeTable nodes, IndexViews views, FileAudit record, RefusalNotes notes, VmLimitShare memory) {
        this.nodes = nodes;
        this.views = views;
        this.record = record;
        this.notes = notes;
        this.memory = memory;
    }

    /** Refuses the lock of an index that may track hidden files, but cannot be shown with its marks. */
    void beforeCreate(OpenPath folder, FileName name) throws IOException {
        Optional<WorkTree> tree = lockedTree(folder, name);
        if (tree.isPresent()
                && folder.share().guard().orElseThrow().hasHidePatterns()
                && !views.summary(folder, tree.get()).readable()) {
            throw new FileRefusal(
                    Errno.EACCES,
                    "The git index in " + describe(folder.share(), folder.route()) + " is damaged, over "
                            + (GitIndex.MAX_SIZE >> 20) + " MiB or of an unknown kind, so git could take hidden files"
                            + " for deleted ones. Change this repository on the host.");
        }
    }

    void created(int process, FuseNode parent, OpenPath folder, FileName name, Stat stat) {
        try {
            Optional<WorkTree> tree = lockedTree(folder, name);
            if (tree.isEmpty()) {
                return;
            }
            drop(lock -> lock.process == process || lock.gitFolder.equals(parent));
            if (byProcess.size() == MAX_LOCKS) {
                drop(byProcess.values().iterator().next()::equals);
            }
            IndexLock lock = new IndexLock(process, parent, stat.identity().inode());
            byProcess.put(process, lock);
            for (List<FileName> route : views.summary(folder, tree.get()).conflicts()) {
                addConflict(lock, route);
            }
        } catch (IOException e) {
            // git has its lock, and meets the error when it reads the index.
        }
    }

    private static Optional<WorkTree> lockedTree(OpenPath folder, FileName name) throws Errno {
        return name.toString().equals(IndexViews.LOCK) ? WorkTree.of(folder) : Optional.empty();
    }

    /** git would settle a conflict as a deletion if the file were missing. It cannot if the file is unreadable. */
    private void addConflict(IndexLock lock, List<FileName> route) throws FileRefusal {
        pay(lock, route);
        lock.conflicts.add(route);
        for (int length = 1; length <= route.size(); length++) {
            List<FileName> part = List.copyOf(route.subList(0, length));
            if (!lock.made.containsKey(part)
                    && nodes.findVisible(lock.share(), part).isEmpty()) {
                add(lock, part, length == route.size() ? Stat.FILE | 0644 : Stat.FOLDER | 0755);
            }
        }
    }

    /** Placeholders outlast their lock until the next call, since git looks at them once more before it ends. */
    void dropReleased() {
        drop(lock -> !lock.isHeld());
    }

    private void drop(Predicate<IndexLock> which) {
        for (IndexLock lock : byProcess.values().stream().filter(which).toList()) {
            byProcess.remove(lock.process);
            memory.giveBack(lock.bytes);
        }
    }

    /** Empty for a request that is to be served as usual. */
    Optional<FuseReply> serve(FuseRequest request) throws IOException {
        long id = request.nodeId();
        if (id > FIRST_ID) {
            for (IndexLock lock : byProcess.values()) {
                Placeholder placeholder = lock.byId.get(id);
                if (placeholder != null) {
                    return onPlaceholder(lock, placeholder, request);
                }
            }
            return Optional.empty();
        }
        IndexLock lock = byProcess.get(request.process());
        if (lock == null || id == NodeTable.TOP || !concerns(lock, request.opcode())) {
            return Optional.empty();
        }
        FuseNode node = nodes.get(id);
        if (!node.share.equals(lock.share())) {
            return Optional.empty();
        }
        List<FileName> route = node.route();
        if (request.opcode() == Opcode.OPEN && lock.conflicts.contains(route) && lock.isHeld()) {
            throw unreadable(lock, route);
        }
        return inFolder(lock, route, request);
    }

    private static boolean concerns(IndexLock lock, int opcode) {
        return switch (opcode) {
            case Opcode.LOOKUP -> !lock.made.isEmpty() || !lock.removed.isEmpty();
            case Opcode.OPEN -> !lock.conflicts.isEmpty();
            case Opcode.CREATE, Opcode.MKDIR, Opcode.SYMLINK, Opcode.UNLINK, Opcode.RMDIR -> true;
            default -> false;
        };
    }

    private Optional<FuseReply> onPlaceholder(IndexLock lock, Placeholder placeholder, FuseRequest request)
            throws IOException {
        return switch (request.opcode()) {
            case Opcode.GETATTR, Opcode.SETATTR ->
                Optional.of(new FuseReply().attributes(statOf(lock, placeholder), 0));
            case Opcode.WRITE -> {
                request.skip(8);
                long offset = request.nextOffset();
                int size = request.nextInt();
                placeholder.size = Math.max(placeholder.size, offset + size);
                yield Optional.of(new FuseReply().ints(size, 0));
            }
            case Opcode.FSYNC -> Optional.of(new FuseReply());
            case Opcode.OPEN, Opcode.READDIR, Opcode.READDIRPLUS, Opcode.READ, Opcode.READLINK ->
                throw unreadable(lock, placeholder.route);
            case Opcode.LOOKUP ->
                inFolder(lock, placeholder.route, request).or(() -> Optional.of(new FuseReply().noEntry(0)));
            default -> inFolder(lock, placeholder.route, request);
        };
    }

    private static IOException unreadable(IndexLock lock, List<FileName> route) {
        return lock.conflicts.contains(route)
                ? new FileRefusal(
                        Errno.EACCES,
                        describe(lock.share(), route) + " has a merge conflict, and is hidden or protected. Abort the"
                                + " merge, or resolve it on the host.")
                : new Errno(Errno.EACCES);
    }

    private Optional<FuseReply> inFolder(IndexLock lock, List<FileName> folder, FuseRequest request)
            throws IOException {
        int opcode = request.opcode();
        int mode = Stat.LINK | 0777;
        if (opcode == Opcode.CREATE) {
            request.skip(4);
            mode = Stat.FILE | (request.nextInt() & 0777);
            request.skip(8);
        } else if (opcode == Opcode.MKDIR) {
            mode = Stat.FOLDER | 0755;
            request.skip(8);
        } else if (!Set.of(Opcode.LOOKUP, Opcode.SYMLINK, Opcode.UNLINK, Opcode.RMDIR)
                .contains(opcode)) {
            return Optional.empty();
        }
        List<FileName> route = new ArrayList<>(folder);
        route.add(request.nextName());
        if (opcode == Opcode.LOOKUP) {
            return lookUp(lock, route);
        }
        List<String> names = MountGuard.names(route);
        if (names.contains(GitFolders.DOT_GIT)
                || !lock.share().withholds(names, opcode == Opcode.MKDIR || opcode == Opcode.RMDIR)
                || !lock.isHeld()) {
            return Optional.empty();
        }
        if (opcode == Opcode.RMDIR) {
            throw new Errno(Errno.ENOTEMPTY);
        }
        if (opcode != Opcode.MKDIR) {
            report(lock.share(), route, opcode == Opcode.UNLINK ? "delete" : "write");
        }
        if (opcode == Opcode.UNLINK) {
            pay(lock, route);
            lock.removed.add(route);
            return Optional.of(new FuseReply());
        }
        FuseReply entry = entryOf(lock, add(lock, route, mode));
        return Optional.of(opcode == Opcode.CREATE ? entry.longs(0).ints(DIRECT_IO, 0) : entry);
    }

    private Optional<FuseReply> lookUp(IndexLock lock, List<FileName> route) {
        return lock.removed.contains(route)
                ? Optional.of(new FuseReply().noEntry(0))
                : Optional.ofNullable(lock.made.get(route)).map(placeholder -> entryOf(lock, placeholder));
    }

    private Placeholder add(IndexLock lock, List<FileName> route, int mode) throws FileRefusal {
        pay(lock, route);
        Placeholder placeholder = new Placeholder(++lastId, route, mode);
        lock.add(placeholder);
        return placeholder;
    }

    private void pay(IndexLock lock, List<FileName> route) throws FileRefusal {
        long bytes = (route.size() + 1L) * NAME_BYTES;
        memory.requireBytes(bytes, "pass over hidden and protected files in a git checkout");
        lock.bytes += bytes;
    }

    private FuseReply entryOf(IndexLock lock, Placeholder placeholder) {
        return new FuseReply().entry(placeholder.id, statOf(lock, placeholder), 0);
    }

    /** Where a protected file stays, git is given its stat, and so finds it unchanged in the next step of a rebase. */
    private Stat statOf(IndexLock lock, Placeholder placeholder) {
        int type = placeholder.mode & Stat.TYPE_MASK;
        return nodes.findVisible(lock.share(), placeholder.route)
                .filter(real -> real.type() == type)
                .orElse(Stat.madeUp(placeholder.id, placeholder.mode, placeholder.size, Instant.EPOCH.plusSeconds(1)));
    }

    private void report(Share share, List<FileName> route, String action) {
        String path = describe(share, route);
        String why = share.hides(MountGuard.names(route)) ? "hidden" : "protected";
        notes.add("git did not update " + path + " on disk, since it is " + why + ". The index and commits are not"
                + " affected, and `git status` on the host shows the difference.");
        record.refused(share, action, path, "it is " + why);
    }

    private static String describe(Share share, List<FileName> route) {
        return share.at() + "/" + String.join("/", MountGuard.names(route));
    }

    long lastId() {
        return lastId;
    }

    List<StoredLock> save() {
        return byProcess.values().stream().map(IndexLock::save).toList();
    }

    void load(StoredTables tables, Map<Long, FuseNode> loaded) throws IOException {
        lastId = tables.lastPlaceholder().orElse(FIRST_ID);
        for (StoredLock saved : tables.indexLocks()) {
            FuseNode folder = loaded.get(saved.folder());
            if (folder != null) {
                IndexLock lock = IndexLock.load(saved, folder);
                byProcess.put(lock.process, lock);
                for (List<FileName> route : lock.routes()) {
                    pay(lock, route);
                }
            }
        }
    }
}
