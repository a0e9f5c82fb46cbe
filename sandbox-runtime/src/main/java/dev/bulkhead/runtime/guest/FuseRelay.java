package dev.bulkhead.runtime.guest;

import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Function;

/** The host's end of the stream that carries FUSE requests and replies, one to a message. */
final class FuseRelay {
    private final Channel channel;
    private final Request request;
    private final Function<byte[], Optional<byte[]>> server;
    private volatile boolean stopped;

    FuseRelay(Channel channel, Function<byte[], Optional<byte[]>> server) throws IOException {
        this.channel = channel;
        this.request = new Request(channel, "fuse", Request.arguments());
        this.server = server;
        Threads.start(this::relay);
    }

    private void relay() {
        try {
            while (!stopped) {
                serve(request.stream().receive(Stream.UNTIL_CLOSED));
            }
        } catch (IOException | InterruptedException e) {
            // The stream has ended.
        } finally {
            if (!stopped) {
                channel.end("it stopped relaying its shared files");
            }
        }
    }

    private synchronized void serve(Message message) throws IOException, InterruptedException {
        if (!stopped && message.tag() == Message.DATA) {
            Optional<byte[]> reply = server.apply(message.payload());
            if (reply.isPresent()) {
                request.stream().send(Message.DATA, reply.get(), Request.PATIENCE);
            }
        }
    }

    /** After this, each request has either been served and answered or not been touched. */
    synchronized void stop() {
        stopped = true;
    }
}
