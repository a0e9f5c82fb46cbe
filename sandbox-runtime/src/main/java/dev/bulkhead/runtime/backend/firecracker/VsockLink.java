package dev.bulkhead.runtime.backend.firecracker;

import dev.bulkhead.runtime.host.Sockets;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/**
 * The agent's channel, as one pair of streams over the guest's successive connections. A snapshot resets the
 * connection even of a guest that runs on. The channel is suspended and silent then, so nothing is lost in between.
 */
final class VsockLink implements AutoCloseable {
    private SocketChannel connection;
    private boolean awaitingSuccessor;

    VsockLink(SocketChannel first) {
        connection = first;
    }

    InputStream input() {
        return new InputStream() {
            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] target, int offset, int length) throws IOException {
                return receive(ByteBuffer.wrap(target, offset, length));
            }
        };
    }

    OutputStream output() {
        return new OutputStream() {
            @Override
            public void write(int one) throws IOException {
                Sockets.output(current()).write(one);
            }

            @Override
            public void write(byte[] data, int offset, int length) throws IOException {
                Sockets.output(current()).write(data, offset, length);
            }
        };
    }

    private int receive(ByteBuffer target) throws IOException {
        while (true) {
            SocketChannel used = current();
            try {
                int size = used.read(target);
                if (size >= 0 || !isSucceeded(used)) {
                    return size;
                }
            } catch (IOException e) {
                if (!isSucceeded(used)) {
                    throw e;
                }
            }
        }
    }

    private synchronized SocketChannel current() {
        return connection;
    }

    private synchronized boolean isSucceeded(SocketChannel ended) throws InterruptedIOException {
        try {
            while (awaitingSuccessor) {
                wait();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        return !connection.equals(ended);
    }

    /** Ends the connection, but not the streams. The guest dials again when it next runs. */
    synchronized void hangUp() throws IOException {
        awaitingSuccessor = true;
        connection.close();
    }

    synchronized boolean isHungUp() {
        return awaitingSuccessor;
    }

    synchronized void continueOn(SocketChannel successor) {
        connection = successor;
        awaitingSuccessor = false;
        notifyAll();
    }

    @Override
    public synchronized void close() throws IOException {
        awaitingSuccessor = false;
        notifyAll();
        connection.close();
    }
}
