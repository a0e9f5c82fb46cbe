package dev.bulkhead.runtime.vm;

import dev.bulkhead.runtime.host.Descriptor;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import jnr.unixsocket.UnixServerSocketChannel;
import jnr.unixsocket.UnixSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * The sockets between the host and one QEMU. The host listens and QEMU connects, so QEMU needs no
 * folder to write in and cannot send the host to some other socket.
 */
final class Sockets {
    /** A listener that does not block. */
    interface Listener<T> {
        @Nullable
        T accept() throws IOException;
    }

    private Sockets() {}

    /** A socket's path holds 107 bytes at most, so it is bound by way of its open folder. */
    static ServerSocketChannel listen(Path folder, String name) throws IOException {
        ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try (Descriptor home = Descriptor.of(folder)) {
            listener.bind(UnixDomainSocketAddress.of(home.path().resolve(name))).configureBlocking(false);
            return listener;
        } catch (IOException e) {
            listener.close();
            throw e;
        }
    }

    static UnixServerSocketChannel listenForControl(Path folder, String name) throws IOException {
        UnixServerSocketChannel listener = UnixServerSocketChannel.open();
        try (Descriptor home = Descriptor.of(folder)) {
            listener.socket()
                    .bind(new UnixSocketAddress(home.path().resolve(name).toFile()));
            listener.configureBlocking(false);
            return listener;
        } catch (IOException e) {
            listener.close();
            throw e;
        }
    }

    static <T> T accept(Listener<T> listener, Process qemu) throws IOException, InterruptedException {
        while (qemu.isAlive()) {
            T accepted = listener.accept();
            if (accepted != null) {
                return accepted;
            }
            Thread.sleep(1);
        }
        throw new IOException("QEMU ended");
    }

    /** The JDK's own adapters share one lock on 17, so a blocked read would hold up every write. */
    static InputStream input(SocketChannel socket) {
        return new InputStream() {
            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] target, int offset, int length) throws IOException {
                return socket.read(ByteBuffer.wrap(target, offset, length));
            }
        };
    }

    static OutputStream output(SocketChannel socket) {
        return new OutputStream() {
            @Override
            public void write(int one) throws IOException {
                write(new byte[] {(byte) one}, 0, 1);
            }

            @Override
            public void write(byte[] data, int offset, int length) throws IOException {
                for (ByteBuffer rest = ByteBuffer.wrap(data, offset, length); rest.hasRemaining(); ) {
                    socket.write(rest);
                }
            }
        };
    }
}
