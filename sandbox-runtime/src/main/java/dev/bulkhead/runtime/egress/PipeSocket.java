package dev.bulkhead.runtime.egress;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketImpl;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Lets the JDK's TLS socket run over a guest's connection, which is no real socket. */
final class PipeSocket extends Socket {
    private final RelayEnd pipe;
    private final AtomicBoolean outputShut = new AtomicBoolean();

    PipeSocket(RelayEnd pipe) throws SocketException {
        super((SocketImpl) null);
        this.pipe = pipe;
    }

    @Override
    public InputStream getInputStream() {
        return pipe.input();
    }

    @Override
    public OutputStream getOutputStream() {
        return pipe.output();
    }

    @Override
    public void shutdownOutput() throws IOException {
        // The JDK can ask twice, and the agent resets a connection that goes on after its end.
        if (outputShut.compareAndSet(false, true)) {
            pipe.halfClose().close();
        }
    }

    @Override
    public boolean isOutputShutdown() {
        return outputShut.get();
    }

    @Override
    public void shutdownInput() {}

    /** The link ends the connection, and decides whether with a reset. */
    @Override
    public synchronized void close() {}

    @Override
    public boolean isConnected() {
        return true;
    }

    @Override
    public @Nullable InetAddress getInetAddress() {
        return null;
    }

    @Override
    public int getPort() {
        return 0;
    }

    @Override
    public int getSoLinger() {
        return -1;
    }

    @Override
    public synchronized int getSoTimeout() {
        return 0;
    }

    @Override
    public synchronized void setSoTimeout(int millis) {}

    @Override
    public String toString() {
        return "guest connection";
    }
}
