package dev.bulkhead.server.operator;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.guest.TerminalSize;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** The messages of {@code sandbox shell} and of the console's terminal. Each is a kind, a length and so many bytes. */
public final class ShellConnection implements AutoCloseable {
    private static final int MAX_MESSAGE = 1 << 20;

    /** A message's kind is sent as its place in this list, so add only at the end. */
    public enum Kind {
        /** From the person. */
        KEYS,
        /** From the person, first of all and whenever it changes: columns, a space and rows. */
        SIZE,
        OUTPUT,
        /** A line for the person that is not the guest's output. */
        NOTE,
        /** The last message: the exit code in digits. */
        EXIT,
        /** The last message: why the shell could not start or go on. */
        FAILURE
    }

    @SuppressWarnings("ArrayRecordComponent") // They are passed on, and never compared.
    public record Message(Kind kind, byte[] content) {
        public String text() {
            return new String(content, UTF_8);
        }

        TerminalSize size() throws ProtocolException {
            if (kind != Kind.SIZE || !text().matches("\\d{1,5} \\d{1,5}")) {
                throw new ProtocolException("a size was due");
            }
            String[] numbers = text().split(" ", 2);
            return new TerminalSize(Integer.parseInt(numbers[0]), Integer.parseInt(numbers[1]));
        }
    }

    private final DataInputStream in;
    private final OutputStream out;
    private final Runnable hangUp;

    ShellConnection(OperatorConnection line) {
        this(line.input(), line.output(), line::close);
    }

    /** Each message is one write. */
    public ShellConnection(InputStream in, OutputStream out, Runnable hangUp) {
        this.in = new DataInputStream(new BufferedInputStream(in));
        this.out = out;
        this.hangUp = hangUp;
    }

    @SuppressWarnings("EnumOrdinal")
    public synchronized void send(Kind kind, byte[] content) throws IOException {
        out.write(ByteBuffer.allocate(5 + content.length)
                .put((byte) kind.ordinal())
                .putInt(content.length)
                .put(content)
                .array());
    }

    void send(Kind kind, String text) throws IOException {
        send(kind, text.getBytes(UTF_8));
    }

    public void send(TerminalSize size) throws IOException {
        send(Kind.SIZE, size.columns() + " " + size.rows());
    }

    /** For one thread at a time. */
    @SuppressWarnings("EnumOrdinal")
    public Message receive() throws IOException {
        int kind = in.readUnsignedByte();
        int length = in.readInt();
        if (kind >= Kind.values().length || length < 0 || length > MAX_MESSAGE) {
            throw new ProtocolException("a message of kind " + kind + " and " + length + " bytes");
        }
        byte[] content = new byte[length];
        in.readFully(content);
        return new Message(Kind.values()[kind], content);
    }

    @Override
    public void close() {
        hangUp.run();
    }
}
