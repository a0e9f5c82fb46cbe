package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * Reads the server name from a TLS ClientHello (RFC 8446, 4.1.2; RFC 6066, 3). Netty's reader serves to
 * pick a certificate: it takes the first of several names, and a malformed hello for one with none. A check
 * must refuse both, since the server might read them otherwise.
 */
final class SniReader {
    private static final int HANDSHAKE_RECORD = 22;
    private static final int CLIENT_HELLO = 1;
    private static final int LARGEST_RECORD = 16 << 10;
    private static final int LARGEST_HELLO = 64 << 10;

    private SniReader() {}

    /** Reads the hello's records and not a byte more, and copies them to {@code consumed}. */
    static Optional<String> read(InputStream input, ByteArrayOutputStream consumed) throws IOException {
        ByteArrayOutputStream message = new ByteArrayOutputStream();
        int wanted = Integer.MAX_VALUE;
        while (message.size() < wanted) {
            ByteBuffer header = ByteBuffer.wrap(take(input, 5, consumed));
            int length = header.getShort(3) & 0xFFFF;
            require(header.get(0) == HANDSHAKE_RECORD && header.get(1) == 3 && length > 0 && length <= LARGEST_RECORD);
            message.writeBytes(take(input, length, consumed));
            if (wanted == Integer.MAX_VALUE && message.size() >= 4) {
                int start = ByteBuffer.wrap(message.toByteArray()).getInt();
                wanted = 4 + (start & 0xFFFFFF);
                require(start >>> 24 == CLIENT_HELLO && wanted <= LARGEST_HELLO);
            }
        }
        require(message.size() == wanted);
        try {
            return serverName(ByteBuffer.wrap(message.toByteArray(), 4, wanted - 4));
        } catch (BufferUnderflowException e) {
            throw malformed();
        }
    }

    private static Optional<String> serverName(ByteBuffer hello) throws EgressRefusal {
        slice(hello, 2 + 32); // version and random
        slice(hello, hello.get() & 0xFF); // session id
        vector(hello); // cipher suites
        slice(hello, hello.get() & 0xFF); // compression methods
        if (!hello.hasRemaining()) {
            return Optional.empty();
        }
        ByteBuffer extensions = vector(hello);
        require(!hello.hasRemaining());
        Optional<String> found = Optional.empty();
        while (extensions.hasRemaining()) {
            int type = extensions.getShort();
            ByteBuffer data = vector(extensions);
            if (type == 0) {
                ByteBuffer names = vector(data);
                require(found.isEmpty() && !data.hasRemaining() && names.get() == 0);
                String name = ISO_8859_1.decode(vector(names)).toString();
                require(!names.hasRemaining() && name.matches("[!-~]{1,255}"));
                found = Optional.of(name);
            }
        }
        return found;
    }

    private static ByteBuffer vector(ByteBuffer buffer) throws EgressRefusal {
        return slice(buffer, buffer.getShort() & 0xFFFF);
    }

    private static ByteBuffer slice(ByteBuffer buffer, int length) throws EgressRefusal {
        require(length <= buffer.remaining());
        ByteBuffer slice = buffer.slice(buffer.position(), length);
        buffer.position(buffer.position() + length);
        return slice;
    }

    private static byte[] take(InputStream input, int count, ByteArrayOutputStream consumed) throws IOException {
        byte[] bytes = input.readNBytes(count);
        require(bytes.length == count);
        consumed.writeBytes(bytes);
        return bytes;
    }

    private static void require(boolean condition) throws EgressRefusal {
        if (!condition) {
            throw malformed();
        }
    }

    private static EgressRefusal malformed() {
        return EgressRefusal.blocked(
                "the TLS ClientHello is malformed or over 64KiB, so its server name cannot be checked");
    }
}
