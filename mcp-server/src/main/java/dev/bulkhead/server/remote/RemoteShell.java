package dev.bulkhead.server.remote;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.operator.ShellConnection;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;

/** The client's end of a shell's WebSocket. */
public final class RemoteShell implements WebSocket.Listener {
    private final Pipe.SinkChannel received;

    private RemoteShell(Pipe.SinkChannel received) {
        this.received = received;
    }

    public static ShellConnection open(RemoteServer server, SandboxName sandbox)
            throws IOException, InterruptedException {
        server.check();
        Pipe pipe = Pipe.open();
        WebSocket socket;
        try {
            socket = server.http
                    .newWebSocketBuilder()
                    .header("Authorization", server.authorization)
                    .connectTimeout(RemoteServer.TO_CONNECT)
                    .buildAsync(
                            URI.create(server.origin.toString().replaceFirst("^http", "ws") + "/v1/shell/" + sandbox),
                            new RemoteShell(pipe.sink()))
                    .get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof WebSocketHandshakeException refused) {
                throw new Fault(
                        Fault.Code.DENIED,
                        "The server refused a shell, with status "
                                + refused.getResponse().statusCode()
                                + ". The token's role must be user or operator, and a proxy must pass WebSockets.",
                        e);
            }
            throw server.unreachable(Objects.requireNonNullElse(e.getCause(), e));
        }
        OutputStream out = new OutputStream() {
            @Override
            public void write(int one) throws IOException {
                write(new byte[] {(byte) one}, 0, 1);
            }

            @Override
            public void write(byte[] data, int offset, int length) throws IOException {
                WebSocket unused = Threads.outcome(socket.sendBinary(ByteBuffer.wrap(data, offset, length), true));
            }
        };
        return new ShellConnection(Channels.newInputStream(pipe.source()), out, socket::abort);
    }

    @Override
    public CompletionStage<?> onBinary(WebSocket socket, ByteBuffer data, boolean last) {
        try {
            while (data.hasRemaining()) {
                received.write(data);
            }
            socket.request(1);
        } catch (IOException e) {
            socket.abort();
        }
        return CompletableFuture.completedStage(true);
    }

    @Override
    public CompletionStage<?> onClose(WebSocket socket, int status, String reason) {
        end();
        return CompletableFuture.completedStage(true);
    }

    @Override
    public void onError(WebSocket socket, Throwable error) {
        end();
    }

    private void end() {
        try {
            received.close();
        } catch (IOException e) {
            // The descriptor is freed all the same.
        }
    }
}
