package dev.bulkhead.runtime.guest;

import dev.bulkhead.runtime.host.FuseConnection;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Serves a guest that shares the host's kernel, with no relay between. */
final class DirectFuse implements FuseTransport {
    private final Channel channel;
    private @Nullable FuseServer server;

    /** Takes over the connection, which it closes when the channel has ended. */
    DirectFuse(Channel channel, FuseConnection connection) {
        this.channel = channel;
        Threads.start("file-server", () -> serveAll(connection));
    }

    private void serveAll(FuseConnection connection) {
        try (connection) {
            while (!channel.ended().isDone()) {
                Optional<byte[]> request = connection.receive();
                if (request.isPresent()) {
                    serve(request.get()).ifPresent(connection::send);
                }
            }
        } catch (IOException | InterruptedException e) {
            // The mount has ended.
        } finally {
            channel.end("its channel closed");
        }
    }

    private synchronized Optional<byte[]> serve(byte[] request) throws InterruptedException {
        while (server == null && !channel.ended().isDone()) {
            wait(1000);
        }
        return server == null ? Optional.empty() : server.serve(request);
    }

    @Override
    public synchronized void start(FuseServer next) {
        server = next;
        notifyAll();
    }

    @Override
    public synchronized void stop() {
        server = null;
    }
}
