package dev.bulkhead.runtime.host;

import static dev.bulkhead.runtime.host.Libc.CALLS;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The kernel's notices of changes in folders. Its user lets only one thread in at a time. */
public final class Inotify implements AutoCloseable {
    public static final int MODIFIED = 0x2;
    public static final int ATTRIBUTES = 0x4;
    public static final int CLOSED_AFTER_WRITING = 0x8;
    public static final int APPEARED = 0x80 | 0x100;
    public static final int GONE = 0x40 | 0x200;

    /** Notices have been lost. */
    public static final int OVERFLOW = 0x4000;

    /** The folder has been removed or unmounted, and its watch with it. */
    public static final int ENDED = 0x8000;

    private static final int ONLY_NAMED_FILES = 0x4000000;
    private static final int NON_BLOCKING_AND_CLOSE_ON_EXEC = 04000 | 02000000;
    private static final int HEADER_SIZE = 16;
    private static final int LARGEST_EVENT = HEADER_SIZE + 256;

    /**
     * ext2 to ext4, XFS, Btrfs, tmpfs, F2FS, ZFS, bcachefs and overlays. A file system that another machine or process
     * serves can change without a notice.
     */
    private static final Set<Long> LOCAL =
            Set.of(0xEF53L, 0x58465342L, 0x9123683EL, 0x01021994L, 0xF2F52010L, 0x2FC12FC1L, 0xCA451A4EL, 0x794C7630L);

    /** Takes one notice. One about the folder itself has no name. */
    public interface Listener {
        void accept(int watch, int kinds, @Nullable FileName name);
    }

    private final Descriptor queue = new Descriptor(CALLS.inotify_init1(NON_BLOCKING_AND_CLOSE_ON_EXEC));
    private final byte[] events = new byte[2048];

    public Inotify() throws Errno {}

    /** Returns the watch's number, which is the same for the same folder. Fails where notices would not be complete. */
    public int watch(Descriptor folder) throws Errno {
        long[] fileSystem = new long[16];
        Descriptor.check(CALLS.fstatfs(folder.number(), fileSystem));
        if (!LOCAL.contains(fileSystem[0])) {
            throw new Errno(Errno.EOPNOTSUPP);
        }
        int kinds = MODIFIED | ATTRIBUTES | CLOSED_AFTER_WRITING | APPEARED | GONE | ONLY_NAMED_FILES;
        return (int) Descriptor.check(CALLS.inotify_add_watch(queue.number(), folder.self(), kinds));
    }

    public void forget(int watch) {
        CALLS.inotify_rm_watch(queue.number(), watch);
    }

    /** Passes on the notices that are waiting, up to as many as the kernel's queue holds by default. */
    public void drain(Listener listener) {
        ByteBuffer fields = ByteBuffer.wrap(events).order(ByteOrder.nativeOrder());
        for (int count = 0; count <= 16_384; ) {
            long size = CALLS.read(queue.number(), events, events.length);
            for (int at = 0; at < size; at += HEADER_SIZE + fields.getInt(at + 12), count++) {
                listener.accept(
                        fields.getInt(at), fields.getInt(at + 4), fields.getInt(at + 12) == 0 ? null : name(at));
            }
            if (size <= events.length - LARGEST_EVENT) {
                return;
            }
        }
        listener.accept(-1, OVERFLOW, null);
    }

    private @Nullable FileName name(int event) {
        try {
            return FileName.of(Descriptor.untilZero(events, event + HEADER_SIZE));
        } catch (Errno tooLongForAGuest) {
            return null;
        }
    }

    @Override
    public void close() {
        queue.close();
    }
}
