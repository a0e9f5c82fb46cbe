package dev.bulkhead.server.e2b;

import dev.bulkhead.server.http.PeriodicTasks;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.net.impl.ConnectionBase;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Bounds a listener's connections, and closes those that carry no request. Vert.x's own time-out would also end a silent
 * cell, and the SDKs' time-outs count on that silence.
 */
final class ConnectionLimits {
    private static final int MAX_CONNECTIONS = 4096;

    /** Longer than the SDKs keep a connection for their next request. */
    private static final Duration IDLE = Duration.ofMinutes(6);

    private record Use(int requests, long sinceNanos) {}

    private final Map<HttpConnection, Use> open = new ConcurrentHashMap<>();

    ConnectionLimits() {
        PeriodicTasks.every(
                Duration.ofSeconds(30),
                () -> open.forEach((connection, use) -> {
                    // Vert.x does not tell of the end of a connection that has become a WebSocket.
                    if (!((ConnectionBase) connection).channel().isOpen()) {
                        open.remove(connection);
                    } else if (use.requests() == 0 && System.nanoTime() - use.sinceNanos() > IDLE.toNanos()) {
                        var unused = connection.close();
                    }
                }));
    }

    void admit(HttpConnection connection) {
        if (open.size() >= MAX_CONNECTIONS) {
            var unused = connection.close();
        } else {
            open.put(connection, new Use(0, System.nanoTime()));
            connection.closeHandler(closed -> open.remove(connection));
        }
    }

    void track(RoutingContext http) {
        HttpConnection connection = http.request().connection();
        count(connection, 1);
        http.addEndHandler(ended -> count(connection, -1));
        http.next();
    }

    private void count(HttpConnection connection, int more) {
        open.computeIfPresent(connection, (same, use) -> new Use(use.requests() + more, System.nanoTime()));
    }
}
