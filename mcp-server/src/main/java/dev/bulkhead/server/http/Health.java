package dev.bulkhead.server.http;

import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.util.Map;

/** Liveness and readiness. They need no log-in, so they give no reason. */
final class Health {
    private final Stop stop;

    Health(Stop stop) {
        this.stop = stop;
    }

    void mount(Router router) {
        router.route("/health").method(HttpMethod.GET).method(HttpMethod.HEAD).handler(http -> answer(http, true));
        router.route("/ready")
                .method(HttpMethod.GET)
                .method(HttpMethod.HEAD)
                .handler(http -> answer(http, !stop.hasBegun()));
    }

    private static void answer(RoutingContext http, boolean up) {
        Replies.json(http, up ? 200 : 503, Map.of("status", up ? "UP" : "DOWN"));
    }
}
