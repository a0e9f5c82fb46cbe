package dev.bulkhead.runtime.guest;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.ProtocolException;

/** The unit of the wire format, which docs/architecture.md describes. */
@SuppressWarnings("ArrayRecordComponent") // frames are passed on, never compared
record Frame(int kind, int tag, int stream, byte[] payload) {
    static final int HELLO = 1;
    static final int OPEN = 2;
    static final int MESSAGE = 3;
    static final int CREDIT = 4;
    static final int CLOSE = 5;
    static final int SUSPEND = 6;

    static final int MAX_PAYLOAD = 132 * 1024;
    static final byte[] EMPTY = {};

    static Frame read(DataInputStream in) throws IOException {
        int kind = in.readUnsignedByte();
        int tag = in.readUnsignedByte();
        int stream = in.readInt();
        int size = in.readInt();
        if (kind < HELLO || kind > SUSPEND || size < 0 || size > MAX_PAYLOAD) {
            throw new ProtocolException("a frame of kind " + kind + " and " + Integer.toUnsignedLong(size) + " bytes");
        }
        byte[] payload = new byte[size];
        in.readFully(payload);
        return new Frame(kind, tag, stream, payload);
    }

    void write(DataOutputStream out) throws IOException {
        out.writeByte(kind);
        out.writeByte(tag);
        out.writeInt(stream);
        out.writeInt(payload.length);
        out.write(payload);
    }
}
