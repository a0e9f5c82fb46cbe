package dev.bulkhead.runtime.guest;

import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Function;

/** The host's end of the stream that carries FUSE requests and replies, one to a message. */
final class FuseRelay {
    private final Channel channel;
    private final AgentRequest request;
    private final Function<byte[], Optional<byte[]>> server;
    private volatile boolean stopped;

    FuseRelay(Channel channel, Function<byte[], Optional<byte[]>> server) throws IOException {
        this.channel = channel;
        this.request = new AgentRequest(channel, "fuse", AgentRequest.arguments());
        this.server = server;
        Threads.start("file-server", this::relay);
    }

    private void relay() {
        try {
            while (!stopped) {
                serve(request.stream().receive(ChannelStream.UNTIL_CLOSED));
            }
        } catch (IOException | InterruptedException e) {
            // The stream has ended.
        } finally {
            if (!stopped) {
                channel.end("it stopped relaying its shared files");
            }
        }
    }

    private synchronized void serve(StreamMessage message) throws IOException, InterruptedException {
        if (!stopped && message.tag() == StreamMessage.DATA) {
            Optional<byte[]> reply = server.apply(message.payload());
            if (reply.isPresent()) {
                request.stream().send(StreamMessage.DATA, reply.get(), AgentRequest.PATIENCE);
            }
        }
    }

    /** After this, each request has either been served and answered or not been touched. */
    synchronized void stop() {
        stopped = true;
    }
}
