package dev.bulkhead.runtime.egress;

import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.net.Socket;

/** One side of a relay. Closing its streams does nothing useful: the {@link ProxiedConnection} owns the connections. */
record RelayEnd(InputStream input, OutputStream output, Closeable halfClose) {
    private static final int CHUNK = 64 << 10;

    /** The server stopped taking bytes. What it has sent, such as a 413, may still be on its way. */
    static final class ServerStoppedReading extends IOException {
        private static final long serialVersionUID = 1L;

        ServerStoppedReading(IOException cause) {
            super(cause);
        }
    }

    static RelayEnd of(Socket socket) throws IOException {
        InputStream input = new FilterInputStream(socket.getInputStream()) {
            @Override
            public void close() {}
        };
        return new RelayEnd(input, socket.getOutputStream(), socket::shutdownOutput);
    }

    /** As {@link #of}, and a failed write throws {@link ServerStoppedReading}. */
    static RelayEnd toServer(Socket socket) throws IOException {
        RelayEnd plain = of(socket);
        OutputStream output = new FilterOutputStream(plain.output) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                toServer(() -> out.write(bytes, offset, length));
            }
        };
        return new RelayEnd(plain.input, output, () -> toServer(socket::shutdownOutput));
    }

    private static void toServer(ProxiedConnection.Task write) throws ServerStoppedReading {
        try {
            write.run();
        } catch (IOException e) {
            throw new ServerStoppedReading(e);
        }
    }

    RelayEnd reading(InputStream other) {
        return new RelayEnd(other, output, halfClose);
    }

    /** This pipe, with bytes that were read from it put back. */
    RelayEnd unread(byte[] bytes) {
        return reading(new SequenceInputStream(new ByteArrayInputStream(bytes), input));
    }

    /** Copies until this side ends, and passes the end on. */
    void pumpTo(RelayEnd other) throws IOException {
        byte[] buffer = new byte[CHUNK];
        for (int count = input.read(buffer); count >= 0; count = input.read(buffer)) {
            other.output.write(buffer, 0, count);
        }
        other.halfClose.close();
    }
}
