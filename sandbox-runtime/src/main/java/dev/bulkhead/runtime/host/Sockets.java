package dev.bulkhead.runtime.host;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;

/** Unix sockets at paths of any length. An address holds 107 bytes at most, so it goes by the open folder. */
public final class Sockets {
    private Sockets() {}

    /** Uses a short path to a socket, which is good until it returns. */
    public interface User<T> {
        T use(Path shortPath) throws IOException;
    }

    public static <T> T byShortPath(Path socket, User<T> user) throws IOException {
        try (Descriptor home = Descriptor.of(socket.resolveSibling("."))) {
            return user.use(home.path().resolve(socket.getFileName()));
        }
    }

    public static ServerSocketChannel listen(Path socket) throws IOException {
        ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try {
            return byShortPath(socket, path -> listener.bind(UnixDomainSocketAddress.of(path)));
        } catch (IOException e) {
            listener.close();
            throw e;
        }
    }

    public static SocketChannel connect(Path socket) throws IOException {
        return byShortPath(socket, path -> SocketChannel.open(UnixDomainSocketAddress.of(path)));
    }

    /** The JDK's own adapters share one lock on 17, so a blocked read would hold up every write. */
    public static InputStream input(SocketChannel socket) {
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

    public static OutputStream output(SocketChannel socket) {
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
