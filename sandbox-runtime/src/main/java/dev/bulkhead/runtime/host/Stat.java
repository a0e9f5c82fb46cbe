package dev.bulkhead.runtime.host;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;

/** What {@code statx} says of a file. */
public record Stat(
        Identity identity,
        int mode,
        int links,
        int user,
        int group,
        long size,
        long blocks,
        Instant accessed,
        Instant modified,
        Instant changed) {
    public static final int TYPE_MASK = 0170000;
    public static final int FIFO = 0010000;
    public static final int FOLDER = 0040000;
    public static final int FILE = 0100000;
    public static final int LINK = 0120000;
    public static final int SOCKET = 0140000;

    static final int STRUCT_SIZE = 256;

    /** Some file systems store times beyond the years that Instant can hold. */
    public static final long MOST_SECONDS = 1L << 50;

    /** Tells one file from all others that exist at the same time. */
    public record Identity(long device, long inode, int type) {}

    static Stat parse(byte[] struct) {
        ByteBuffer fields = ByteBuffer.wrap(struct).order(ByteOrder.nativeOrder());
        int mode = fields.getChar(28);
        return new Stat(
                new Identity(fields.getLong(136), fields.getLong(32), mode & TYPE_MASK),
                mode,
                fields.getInt(16),
                fields.getInt(20),
                fields.getInt(24),
                fields.getLong(40),
                fields.getLong(48),
                time(fields, 64),
                time(fields, 112),
                time(fields, 96));
    }

    static Instant time(ByteBuffer fields, int offset) {
        return Instant.ofEpochSecond(
                Math.max(-MOST_SECONDS, Math.min(MOST_SECONDS, fields.getLong(offset))), fields.getInt(offset + 8));
    }

    /** Of a file that is on no disk. */
    public static Stat madeUp(long inode, int mode, long size, Instant time) {
        return new Stat(new Identity(0, inode, mode & TYPE_MASK), mode, 1, 0, 0, size, 0, time, time, time);
    }

    public Stat withSize(long otherSize) {
        return new Stat(identity, mode, links, user, group, otherSize, blocks, accessed, modified, changed);
    }

    /**
     * Of a folder that lies over another. It keeps the lower one's identity, which it had before it was first changed.
     * One link tells programs that its subfolders are not counted.
     */
    public Stat mergedWith(Stat lower) {
        Instant last = lower.changed.isAfter(changed) ? lower.changed : changed;
        return new Stat(lower.identity, mode, 1, user, group, size, blocks, accessed, modified, last);
    }

    public int type() {
        return identity.type();
    }

    public boolean isFolder() {
        return type() == FOLDER;
    }

    public boolean isFile() {
        return type() == FILE;
    }
}
