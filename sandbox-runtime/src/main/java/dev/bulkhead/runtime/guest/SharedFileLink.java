package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FuseConnection;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The host's side of one guest's shared files: their requests, and what the guest is told of others' changes. */
public final class SharedFileLink {
    private static final int UNKNOWN = 0;
    private static final int NONE = -1;

    private final Channel channel;
    private volatile FuseTransport transport;
    private volatile @Nullable FuseServer server;
    private volatile int announcer = UNKNOWN;

    SharedFileLink(Channel channel) {
        this.channel = channel;
        transport = new FuseRelay(channel);
    }

    /** For a VM that has a second serial port. */
    public void usePort(InputStream in, OutputStream out) {
        transport = new FusePort(channel, in, out);
    }

    /** For an agent that is a process of the host. Where its device cannot be had, it relays as in a VM. */
    public void useDeviceOf(long pid) throws IOException, InterruptedException {
        int descriptor = ask("device");
        try {
            transport = new DirectFuse(channel, FuseConnection.takeFrom(pid, descriptor));
        } catch (Errno e) {
            // That is slower, and just as safe.
        }
    }

    void serve(FuseServer next) throws IOException {
        server = next;
        transport.start(next);
    }

    void stop() throws IOException, InterruptedException {
        transport.stop();
    }

    int streams() {
        return transport.streams();
    }

    /** Lets the guest's programs hear of changes, if any of them watches files. */
    public void announce(List<FileEvent> events) throws IOException, InterruptedException {
        if (announcer == UNKNOWN) {
            try {
                announcer = ask("announcer");
            } catch (AgentFailure savedByTheFirstRelease) {
                announcer = NONE;
            }
        }
        if (announcer == NONE) {
            return;
        }
        Objects.requireNonNull(server).eventsRepeatedBy(announcer);
        List<byte[]> messages = new ArrayList<>();
        for (FileEvent event : events) {
            messages.add(AgentRequest.arguments()
                    .put("path", event.path())
                    .put("kind", event.kind().name())
                    .put("mode", event.mode())
                    .toString()
                    .getBytes(UTF_8));
        }
        try (AgentRequest request = new AgentRequest(channel, "announce", AgentRequest.arguments())) {
            request.sendAll(messages);
            request.result();
        }
    }

    private int ask(String operation) throws IOException, InterruptedException {
        try (AgentRequest request = new AgentRequest(channel, operation, AgentRequest.arguments())) {
            return request.result().asInt();
        }
    }
}
