package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.runtime.host.Threads;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Carries FUSE over a serial port of its own, from the guest's relay. docs/architecture.md describes the messages. */
final class FusePort implements FuseTransport {
    private static final int HEADER_SIZE = 40;
    private static final int LOOKUP = 1;
    private static final int ROOT = 1;
    private static final byte[] HOLD = "hold\0".getBytes(US_ASCII);

    /** A reply's header, with 101 in place of an error. */
    private static final byte[] PROCEED = {16, 0, 0, 0, 101, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};

    private final Channel channel;
    private final DataInputStream in;
    private final OutputStream out;
    private volatile boolean stopping;
    private volatile CompletableFuture<Boolean> held = CompletableFuture.completedFuture(true);

    FusePort(Channel channel, InputStream in, OutputStream out) {
        this.channel = channel;
        this.in = new DataInputStream(new BufferedInputStream(in, 32 << 10));
        this.out = out;
    }

    @Override
    public void start(FuseServer server) {
        stopping = false;
        held = Threads.submit("file-server", () -> serveUntilHeld(server));
    }

    private boolean serveUntilHeld(FuseServer server) throws IOException {
        String ending = "it stopped relaying its shared files";
        try {
            out.write(PROCEED);
            for (byte[] request = read(); !isHold(request); request = read()) {
                Optional<byte[]> reply = server.serve(request, true);
                if (reply.isPresent()) {
                    out.write(reply.get());
                }
            }
            ending = stopping ? null : ending;
            return true;
        } catch (ProtocolException e) {
            ending = "it broke the channel's rules with " + e.getMessage();
            throw e;
        } catch (IOException e) {
            ending = "its channel closed";
            throw e;
        } finally {
            if (ending != null) {
                channel.end(ending);
            }
        }
    }

    private byte[] read() throws IOException {
        int size = Integer.reverseBytes(in.readInt());
        if (size < HEADER_SIZE || size > Frame.MAX_PAYLOAD) {
            throw new ProtocolException("a file request of " + size + " bytes");
        }
        byte[] request = new byte[size];
        in.readFully(request, Integer.BYTES, size - Integer.BYTES);
        return request;
    }

    private static boolean isHold(byte[] request) {
        ByteBuffer header = ByteBuffer.wrap(request).order(ByteOrder.LITTLE_ENDIAN);
        return header.getInt(4) == LOOKUP
                && header.getLong(16) == ROOT
                && Arrays.equals(request, HEADER_SIZE, request.length, HOLD, 0, HOLD.length);
    }

    /** What is in a port when its VM is saved would be lost, so the relay first says that it has all and sends no more. */
    @Override
    public void stop() throws IOException, InterruptedException {
        if (held.isDone()) {
            return;
        }
        stopping = true;
        try (AgentRequest request = new AgentRequest(channel, "hold", AgentRequest.arguments())) {
            request.result();
            held.get(AgentRequest.PATIENCE.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException e) {
            channel.end("it stopped relaying its shared files");
            throw new IOException(channel.ended().join(), e);
        }
    }
}
