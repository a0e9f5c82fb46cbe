package dev.bulkhead.server.http;

import dev.bulkhead.server.operator.ShellConnection;
import dev.bulkhead.server.operator.ShellDoor;
import dev.bulkhead.server.tools.Tools;
import dev.bulkhead.server.transfer.Bearer;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.ServerWebSocket;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** {@code /v1/shell/SANDBOX}: a WebSocket that carries a {@link ShellConnection}. */
record ShellEndpoint(Tools tools, BlockingRequests workers) {
    static final String PATH = "/v1/shell/";
    static final String PROTOCOL = "bulkhead-shell";

    /** Keeps a quiet shell from counting as an idle connection. */
    private static final Duration PING_EVERY = Duration.ofSeconds(20);

    private static final Duration UNTIL_CLOSED = Duration.ofDays(1);

    void serve(RoutingContext http, Bearer bearer) {
        if (!AccessFilter.single(http.request(), "Upgrade").equalsIgnoreCase("websocket")) {
            throw new HttpRefusal(400, "A shell is a WebSocket. Use `bulkhead sandbox shell --url`, or the console.");
        }
        CompletableFuture<Optional<ShellConnection>> opened = new CompletableFuture<>();
        workers.run(
                http,
                bearer,
                () -> {
                    Optional<ShellConnection> person = opened.join();
                    if (person.isPresent()) {
                        try (ShellConnection connection = person.get()) {
                            ShellDoor.serve(tools.gate(), tools.sandboxes().terminals(), bearer, connection);
                        } catch (IOException e) {
                            // The person has gone.
                        }
                    }
                    return true;
                },
                ended -> {});
        http.request().toWebSocket().onComplete(outcome -> {
            if (outcome.failed()) {
                AccessFilter.release(http);
            }
            opened.complete(Optional.ofNullable(outcome.result()).map(socket -> connect(http, socket)));
        });
    }

    private static ShellConnection connect(RoutingContext http, ServerWebSocket socket) {
        BlockingInput input = new BlockingInput(socket, UNTIL_CLOSED);
        long pings = http.vertx().setPeriodic(PING_EVERY.toMillis(), id -> socket.writePing(Buffer.buffer()));
        socket.closeHandler(closed -> {
            http.vertx().cancelTimer(pings);
            input.breakOff();
            AccessFilter.release(http);
        });
        return new ShellConnection(input, new BlockingOutput(socket), socket::close);
    }
}
