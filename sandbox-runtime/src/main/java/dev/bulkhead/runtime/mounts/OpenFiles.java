package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One VM's table of handles, and the requests that open, read, write and close files. */
final class OpenFiles implements AutoCloseable {
    static final int MAX_HANDLES = 4096;

    private static final int O_ACCMODE = 3;
    private static final int O_EXCL = 0200;
    private static final int O_TRUNC = 01000;
    private static final int O_APPEND = 02000;
    private static final int WRITE_FROM_CACHE = 1;
    private static final int DIRECT_IO = 1;
    private static final int KEEP_CACHE = 2;
    private static final int ENTRY_BYTES = 80;

    private final Map<Long, FileHandle> handles = new HashMap<>();
    private final IndexViews views;
    private final NodeWatches watches;
    private final VmLimitShare descriptors;
    private final VmLimitShare memory;
    private long lastId;

    /** How many handles have been taken from {@link #descriptors}. */
    private int paidFor;

    OpenFiles(IndexViews views, NodeWatches watches, VmLimitShare descriptors, VmLimitShare memory) {
        this.views = views;
        this.watches = watches;
        this.descriptors = descriptors;
        this.memory = memory;
    }

    static boolean isExclusive(int flags) {
        return (flags & O_EXCL) != 0;
    }

    static void requireChangeable(OpenPath file) throws IOException {
        file.share().requireWritable();
        if (file.share().guard().isPresent()) {
            file.share().guard().get().checkChange(file);
        }
    }

    void requireRoom() throws FileRefusal {
        if (handles.size() >= MAX_HANDLES) {
            throw new FileRefusal(
                    Errno.ENFILE, "At most " + MAX_HANDLES + " shared files can be open at once. Close some first.");
        }
        reserve(handles.size() + 1);
    }

    /** Makes sure that the tenant can have this many handles in this VM. */
    void reserve(int count) throws FileRefusal {
        if (count > paidFor && !descriptors.take((long) count - paidFor)) {
            throw new FileRefusal(
                    Errno.ENFILE,
                    "Your tenant's VMs have as many shared files open as the server can spare. Close some, or pause"
                            + " a sandbox. The operator can raise the server's limit on open files.");
        }
        paidFor = Math.max(paidFor, count);
    }

    FileHandle get(long id) throws Errno {
        FileHandle handle = handles.get(id);
        if (handle == null) {
            throw new Errno(Errno.EBADF);
        }
        return handle;
    }

    Map<Long, FileHandle> all() {
        return handles;
    }

    long lastId() {
        return lastId;
    }

    void continueAfter(long id) {
        lastId = id;
    }

    void adopt(long id, FileHandle handle) {
        handles.put(id, handle);
        handle.node.handles.add(handle);
        handle.node.share.diskUsage().opened(handle.identity);
    }

    /** Gives the handle of a folder, which only a VM that the first release paused has, the entries that it was reading. */
    void setListing(FileHandle handle, List<Descriptor.Entry> listing) throws FileRefusal {
        handle.listing = List.of();
        pay(
                handle,
                listing.stream()
                        .mapToLong(entry -> ENTRY_BYTES + entry.name().bytes().length)
                        .sum(),
                "list a folder");
        handle.listing = listing;
    }

    /** Gives a reading handle its view, if its file is a git index that needs one. */
    void addView(FileHandle handle) throws IOException {
        byte[] view = handle.writable ? null : views.viewOf(handle.node, handle.descriptor);
        if (view != null) {
            pay(handle, view.length, "read a git index");
            handle.view = view;
        }
    }

    private void pay(FileHandle handle, long bytes, String purpose) throws FileRefusal {
        memory.giveBack(handle.bytes);
        handle.bytes = 0;
        memory.requireBytes(bytes, purpose);
        handle.bytes = bytes;
    }

    FuseReply open(FuseNode node, int flags) throws IOException {
        requireRoom();
        boolean truncate = (flags & O_TRUNC) != 0;
        boolean writable = (flags & O_ACCMODE) != Descriptor.READ || truncate;
        try (OpenPath place = locate(node, writable)) {
            if (!place.stat().isFile()) {
                throw new Errno(Errno.EINVAL);
            }
            if (writable) {
                requireChangeable(place);
            }
            Descriptor content = writable ? place.path().writable(!truncate) : place.descriptor();
            Descriptor file = openContent(content, writable, (flags & O_ACCMODE) != Descriptor.WRITE);
            try {
                if (truncate) {
                    resize(node.share, file, 0);
                }
                return opened(new FuseReply(), node, file, place.stat(), writable, flags);
            } catch (IOException e) {
                file.close();
                throw e;
            }
        }
    }

    /** An open file with no name left can be opened again through /proc, with no more access than it has. */
    private static OpenPath locate(FuseNode node, boolean writable) throws Errno {
        for (FileHandle handle : node.handles) {
            if (node.root == null && (handle.writable || !writable) && handle.isNameless()) {
                return new OpenPath(node.share, TreePath.of(handle.descriptor));
            }
        }
        return node.locate();
    }

    static Descriptor openContent(Descriptor place, boolean write, boolean read) throws Errno {
        int mode = place.stat().mode();
        // The host's kernel would leave these bits on a file that root writes to.
        if (write && (mode & 06000) != 0) {
            place.setMode(mode & NameOperations.MODE_MASK);
        }
        return place.open(!write ? Descriptor.READ : read ? Descriptor.READ_WRITE : Descriptor.WRITE);
    }

    /** Takes over an open file, and adds its handle to the reply. */
    FuseReply opened(FuseReply reply, FuseNode node, Descriptor file, Stat stat, boolean writable, int flags)
            throws IOException {
        FileHandle handle = new FileHandle(node, file, stat.identity(), writable);
        addView(handle);
        // A view also depends on the files that it names.
        FuseNode.Stamp stamp = handle.view == null ? FuseNode.Stamp.of(stat) : null;
        boolean unchanged = stamp != null && stamp.equals(node.cached);
        node.cached = stamp;
        if (stamp != null && node.told != null && !stamp.equals(node.told) && !node.changedByGuest) {
            // Writes through a mapping, or by a name outside the share, raise no notice.
            node.links.forEach(link -> watches.suspect(link.parent(), link.name()));
        }
        adopt(++lastId, handle);
        // What is only written need not pass through the guest's cache, which the next open would drop.
        int direct = (flags & O_ACCMODE) == Descriptor.WRITE ? DIRECT_IO : 0;
        return reply.longs(lastId).ints(direct | (unchanged ? KEEP_CACHE : 0), 0);
    }

    FuseReply read(FuseRequest request) throws IOException {
        FileHandle handle = get(request.nextLong());
        long offset = request.nextOffset();
        int size = request.nextInt();
        if (size < 0 || size > FuseReply.MAX_DATA) {
            throw new Errno(Errno.EINVAL);
        }
        FuseReply reply = new FuseReply(size);
        handle.followCopy();
        if (handle.view == null) {
            handle.descriptor.read(reply.body(), offset);
        } else if (offset < handle.view.length) {
            reply.body().put(handle.view, (int) offset, (int) Math.min(size, handle.view.length - offset));
        }
        return reply;
    }

    FuseReply write(FuseRequest request) throws IOException {
        FileHandle handle = get(request.nextLong());
        long offset = request.nextOffset();
        int size = request.nextInt();
        boolean fromCache = (request.nextInt() & WRITE_FROM_CACHE) != 0;
        request.skip(8);
        boolean append = (request.nextLong() & O_APPEND) != 0 && !fromCache;
        ByteBuffer data = request.take(size);
        if (!handle.writable) {
            throw new Errno(Errno.EBADF);
        }
        Share share = handle.node.share;
        synchronized (share.diskUsage()) {
            long before = handle.descriptor.stat().size();
            // Another VM may have made the file longer than this one knows.
            long start = append ? before : offset;
            share.requireRoom(start + size - before, 0);
            try {
                handle.descriptor.write(data, start);
            } finally {
                share.diskUsage().add(handle.descriptor.stat().size() - before, 0);
            }
        }
        return new FuseReply().ints(size, 0);
    }

    static void resize(Share share, Descriptor file, long size) throws IOException {
        synchronized (share.diskUsage()) {
            long growth = size - file.stat().size();
            share.requireRoom(growth, 0);
            file.setSize(size);
            share.diskUsage().add(growth, 0);
        }
    }

    FuseReply sync(FuseRequest request) throws IOException {
        get(request.nextLong()).descriptor.sync();
        return new FuseReply();
    }

    FuseReply release(FuseRequest request) throws IOException {
        FileHandle handle = handles.remove(request.nextLong());
        if (handle != null) {
            release(handle);
            memory.giveBack(handle.bytes);
        }
        if (paidFor > handles.size()) {
            descriptors.giveBack((long) paidFor - handles.size());
            paidFor = handles.size();
        }
        return new FuseReply();
    }

    private static void release(FileHandle handle) {
        handle.node.handles.remove(handle);
        handle.node.share.diskUsage().closing(handle.identity, handle.descriptor);
        handle.descriptor.close();
    }

    @Override
    public void close() {
        handles.values().forEach(OpenFiles::release);
        handles.clear();
        descriptors.close();
    }
}
