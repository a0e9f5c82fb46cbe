package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.net.GuestNetwork;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** Hands the two kinds of stream that a guest may open, DNS queries and connections, to its network. */
final class NetworkAcceptor implements Channel.Acceptor {
    /** Each costs the host a thread and a window. The policy's own cap on connections comes on top. */
    static final int MAX_CONNECTIONS = 256;

    /** Begins the name of a stream whose request starts with a process group. The first release's agent names none. */
    private static final String OWNED = "owned-";

    private static final int MAX_QUERY = 1232;
    private static final int ADDRESS_SIZE = 16;

    private final Semaphore connections = new Semaphore(MAX_CONNECTIONS);
    private volatile @Nullable GuestNetwork network;

    void connect(GuestNetwork network) {
        this.network = network;
    }

    @Override
    public void accept(String name, byte[] request, ChannelStream stream) throws ProtocolException {
        if (!name.startsWith(OWNED)) {
            accept(name, request, "", stream);
            return;
        }
        if (request.length == 0 || (request[0] & 0xff) >= request.length) {
            throw new ProtocolException("a stream whose owner is cut short");
        }
        int length = request[0] & 0xff;
        accept(
                name.substring(OWNED.length()),
                Arrays.copyOfRange(request, 1 + length, request.length),
                new String(request, 1, length, US_ASCII),
                stream);
    }

    private void accept(String name, byte[] request, String group, ChannelStream stream) throws ProtocolException {
        GuestNetwork network = this.network;
        boolean query = name.equals("dns") && request.length <= MAX_QUERY;
        if (!query && !(name.equals("tcp") && request.length == ADDRESS_SIZE + 2)) {
            throw new ProtocolException("a stream of an unknown kind");
        }
        if (network != null && query) {
            answer(network.answer(request, group), stream);
        } else if (network != null && connections.tryAcquire()) {
            Threads.start("guest-connection", () -> {
                try (stream) {
                    network.serve(destination(request), new StreamConnection(stream), group);
                } finally {
                    connections.release();
                }
            });
        } else {
            stream.reset();
        }
    }

    private static void answer(Optional<byte[]> answer, ChannelStream stream) {
        try (stream) {
            if (answer.isPresent()) {
                stream.send(StreamMessage.DATA, answer.get(), Duration.ZERO);
            }
        } catch (IOException e) {
            // The asker has gone.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** An IPv4-mapped address comes out as an IPv4 one. */
    private static InetSocketAddress destination(byte[] request) {
        try {
            return new InetSocketAddress(
                    InetAddress.getByAddress(Arrays.copyOf(request, ADDRESS_SIZE)),
                    ByteBuffer.wrap(request).getChar(ADDRESS_SIZE));
        } catch (UnknownHostException e) {
            throw new IllegalStateException("sixteen bytes are an address", e);
        }
    }
}
