package dev.bulkhead.runtime.guest;

import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Carries FUSE on a stream of the channel, one request or reply to a message. Any guest can do that. */
final class FuseRelay implements FuseTransport {
    private final Channel channel;
    private volatile @Nullable AgentRequest current;

    FuseRelay(Channel channel) {
        this.channel = channel;
    }

    @Override
    public void start(FuseServer server) throws IOException {
        AgentRequest request = new AgentRequest(channel, "fuse", AgentRequest.arguments());
        current = request;
        Threads.start("file-server", () -> relay(request, server));
    }

    private void relay(AgentRequest request, FuseServer server) {
        try {
            while (request.equals(current)) {
                serve(request, server, request.stream().receive(ChannelStream.UNTIL_CLOSED));
            }
        } catch (IOException | InterruptedException e) {
            // The stream has ended.
        } finally {
            if (request.equals(current)) {
                channel.end("it stopped relaying its shared files");
            }
        }
    }

    private synchronized void serve(AgentRequest request, FuseServer server, StreamMessage message)
            throws IOException, InterruptedException {
        if (request.equals(current) && message.tag() == StreamMessage.DATA) {
            Optional<byte[]> reply = server.serve(message.payload());
            if (reply.isPresent()) {
                request.stream().send(StreamMessage.DATA, reply.get(), AgentRequest.PATIENCE);
            }
        }
    }

    @Override
    public synchronized void stop() {
        current = null;
    }

    @Override
    public int streams() {
        return 1;
    }
}
