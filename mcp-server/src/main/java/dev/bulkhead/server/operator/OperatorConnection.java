package dev.bulkhead.server.operator;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.host.Sockets;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.net.GuestConnection;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.SocketChannel;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A socket that carries one line of JSON each way, and after that perhaps a guest's connection. */
public final class OperatorConnection implements GuestConnection {
    private static final int MAX_LINE = 4 << 20;

    private final SocketChannel socket;

    public OperatorConnection(SocketChannel socket) {
        this.socket = socket;
    }

    void send(Map<String, Object> message) throws IOException {
        output().write(new ObjectMapper().writeValueAsBytes(message));
        output().write('\n');
    }

    /** Reads a byte at a time, since what follows the line is not this method's. */
    Map<String, Object> receive() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        InputStream in = input();
        for (int next; (next = in.read()) != '\n'; line.write(next)) {
            if (next < 0 || line.size() > MAX_LINE) {
                throw new EOFException("the other process ended the connection");
            }
        }
        return new ObjectMapper().readValue(line.toByteArray(), new TypeReference<>() {});
    }

    /** Copies both ways until both have ended, and closes both. */
    public void relay(GuestConnection other) throws IOException {
        try (other) {
            CompletableFuture<Boolean> sending = Threads.submit("port-forward", () -> copy(this, other));
            if (copy(other, this)) {
                Threads.outcome(sending);
            }
        } finally {
            close();
        }
    }

    private static boolean copy(GuestConnection from, GuestConnection to) {
        try {
            from.input().transferTo(to.output());
            to.shutdownOutput();
            return true;
        } catch (IOException e) {
            from.reset();
            to.reset();
            return false;
        }
    }

    @Override
    public InputStream input() {
        return Sockets.input(socket);
    }

    @Override
    public OutputStream output() {
        return Sockets.output(socket);
    }

    @Override
    public void shutdownOutput() throws IOException {
        socket.shutdownOutput();
    }

    @Override
    public void reset() {
        close();
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            // The descriptor is freed all the same.
        }
    }
}
