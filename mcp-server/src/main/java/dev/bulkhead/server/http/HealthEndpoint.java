package dev.bulkhead.server.http;

import dev.bulkhead.runtime.audit.AuditLog;
import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.Router;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Liveness and readiness. They need no log-in, so they give no reason, and a request causes no work. */
final class HealthEndpoint {
    private final GracefulShutdown stop;
    private volatile boolean recording = true;

    HealthEndpoint(GracefulShutdown stop, Optional<AuditLog> audit) {
        this.stop = stop;
        audit.ifPresent(log -> {
            recording = log.isWritable();
            PeriodicTasks.every(Duration.ofSeconds(1), () -> recording = !stop.hasBegun() && log.isWritable());
        });
    }

    void mount(Router router) {
        probe(router, "/health", () -> true);
        probe(router, "/ready", () -> recording && !stop.hasBegun());
    }

    private static void probe(Router router, String path, BooleanSupplier isUp) {
        router.route(path).method(HttpMethod.GET).method(HttpMethod.HEAD).handler(http -> {
            boolean up = isUp.getAsBoolean();
            HttpReplies.json(http, up ? 200 : 503, Map.of("status", up ? "UP" : "DOWN"));
        });
    }
}
