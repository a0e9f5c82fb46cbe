package dev.bulkhead.runtime.guest;

import dev.bulkhead.runtime.net.GuestConnection;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/** A guest's TCP connection, carried by a stream. */
final class StreamConnection implements GuestConnection {
    private final ChannelStream stream;
    private final InputStream input = new Input();
    private final OutputStream output = new Output();

    StreamConnection(ChannelStream stream) {
        this.stream = stream;
    }

    @Override
    public InputStream input() {
        return input;
    }

    @Override
    public OutputStream output() {
        return output;
    }

    @Override
    public void shutdownOutput() throws IOException {
        try {
            stream.send(StreamMessage.END, Frame.EMPTY, ChannelStream.UNTIL_CLOSED);
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    @Override
    public void reset() {
        stream.reset();
    }

    @Override
    public void close() {
        stream.close();
    }

    private static InterruptedIOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException();
    }

    private final class Input extends InputStream {
        private ByteBuffer rest = ByteBuffer.allocate(0);
        private boolean finished;

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] target, int offset, int length) throws IOException {
            while (length > 0 && !rest.hasRemaining()) {
                if (finished) {
                    return -1;
                }
                try {
                    StreamMessage next = stream.receive(ChannelStream.UNTIL_CLOSED);
                    finished = next.tag() == StreamMessage.END;
                    rest = ByteBuffer.wrap(next.payload());
                } catch (InterruptedException e) {
                    throw interrupted();
                }
            }
            int size = Math.min(length, rest.remaining());
            rest.get(target, offset, size);
            return size;
        }

        @Override
        public int available() {
            return rest.remaining();
        }
    }

    private final class Output extends OutputStream {
        @Override
        public void write(int one) throws IOException {
            write(new byte[] {(byte) one}, 0, 1);
        }

        @Override
        public void write(byte[] data, int offset, int length) throws IOException {
            try {
                stream.sendData(data, offset, length, ChannelStream.UNTIL_CLOSED);
            } catch (InterruptedException e) {
                throw interrupted();
            }
        }
    }
}
