package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A request as the guest's kernel lays it out (linux/fuse.h). Reading past its end gives EINVAL. */
final class FuseRequest {
    static final int HEADER_SIZE = 40;

    private final ByteBuffer bytes;

    FuseRequest(byte[] message) {
        bytes = ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN).position(HEADER_SIZE);
    }

    /** The same request, to be read from its start. */
    FuseRequest again() {
        return new FuseRequest(bytes.array());
    }

    int opcode() {
        return bytes.getInt(4);
    }

    long unique() {
        return bytes.getLong(8);
    }

    long nodeId() {
        return bytes.getLong(16);
    }

    /** The guest's thread that asks. */
    int process() {
        return bytes.getInt(32);
    }

    int nextInt() throws Errno {
        return take(4).getInt();
    }

    long nextLong() throws Errno {
        return take(8).getLong();
    }

    /** A size or an offset, small enough that adding two cannot overflow. */
    long nextOffset() throws Errno {
        long offset = nextLong();
        if (offset < 0 || offset > 1L << 60) {
            throw new Errno(Errno.EFBIG);
        }
        return offset;
    }

    void skip(int size) throws Errno {
        take(size);
    }

    ByteBuffer take(int size) throws Errno {
        if (size < 0 || size > bytes.remaining()) {
            throw new Errno(Errno.EINVAL);
        }
        ByteBuffer part = bytes.slice(bytes.position(), size).order(ByteOrder.LITTLE_ENDIAN);
        bytes.position(bytes.position() + size);
        return part;
    }

    byte[] nextString() throws Errno {
        int start = bytes.position();
        while (bytes.hasRemaining()) {
            if (bytes.get() == 0) {
                return Arrays.copyOfRange(bytes.array(), start, bytes.position() - 1);
            }
        }
        throw new Errno(Errno.EINVAL);
    }

    FileName nextName() throws Errno {
        return FileName.of(nextString());
    }
}
