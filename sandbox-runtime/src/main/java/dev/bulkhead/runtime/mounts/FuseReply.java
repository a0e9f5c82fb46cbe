package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.Stat;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.time.temporal.ChronoField;
import java.util.Arrays;
import java.util.List;

/** A reply or a notice as the guest's kernel expects it (linux/fuse.h). */
final class FuseReply {
    static final int MAX_DATA = 128 * 1024;
    static final int ENTRY_SIZE = 128;

    private static final int HEADER_SIZE = 16;

    private final ByteBuffer bytes;

    FuseReply() {
        this(ENTRY_SIZE + 16);
    }

    FuseReply(int capacity) {
        bytes = ByteBuffer.allocate(HEADER_SIZE + capacity)
                .order(ByteOrder.LITTLE_ENDIAN)
                .position(HEADER_SIZE);
    }

    ByteBuffer body() {
        return bytes;
    }

    FuseReply longs(long... values) {
        for (long value : values) {
            bytes.putLong(value);
        }
        return this;
    }

    FuseReply ints(int... values) {
        for (int value : values) {
            bytes.putInt(value);
        }
        return this;
    }

    FuseReply bytes(byte[] values) {
        bytes.put(values);
        return this;
    }

    FuseReply zeros(int count) {
        bytes.position(bytes.position() + count);
        return this;
    }

    FuseReply entry(FuseNode node, Stat stat) {
        int seconds = node.trustSeconds(stat);
        return longs(node.id, 0, seconds, seconds, 0).stat(stat, node.inode);
    }

    FuseReply entry(long nodeId, Stat stat, int trustSeconds) {
        return longs(nodeId, 0, trustSeconds, trustSeconds, 0).stat(stat, stat.identity());
    }

    FuseReply noEntry(int trustSeconds) {
        return longs(0, 0, trustSeconds).zeros(ENTRY_SIZE - 24);
    }

    FuseReply attributes(FuseNode node, Stat stat) {
        return longs(node.trustSeconds(stat), 0).stat(stat, node.inode);
    }

    FuseReply attributes(Stat stat, int trustSeconds) {
        return longs(trustSeconds, 0).stat(stat, stat.identity());
    }

    private FuseReply stat(Stat stat, Stat.Identity identity) {
        return stat(stat, inode(identity.device(), identity.inode()));
    }

    /** Every file appears to be the guest user's own, and never setuid or setgid. */
    private FuseReply stat(Stat stat, long inode) {
        longs(inode, stat.size(), stat.blocks());
        List<Instant> times = List.of(stat.accessed(), stat.modified(), stat.changed());
        times.forEach(time -> bytes.putLong(time.getEpochSecond()));
        times.forEach(time -> bytes.putInt(time.get(ChronoField.NANO_OF_SECOND)));
        return ints(
                stat.mode() & ~06000,
                stat.links(),
                GuestCommand.SANDBOX_USER,
                GuestCommand.SANDBOX_USER,
                0,
                64 * 1024,
                0);
    }

    /** All shares are one device to the guest, so files of two host devices must differ in number. */
    static long inode(long device, long inode) {
        return inode ^ (((device * 0x9E3779B97F4A7C15L) >>> 48) << 36);
    }

    /** {@code status} is a negated error number in a reply, and the kind in a notice, whose {@code unique} is 0. */
    byte[] finish(long unique, int status) {
        bytes.putInt(0, bytes.position()).putInt(4, status).putLong(8, unique);
        return bytes.hasRemaining() ? Arrays.copyOf(bytes.array(), bytes.position()) : bytes.array();
    }
}
