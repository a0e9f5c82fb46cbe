package dev.bulkhead.server.http;

import io.quarkus.vertx.http.HttpServerOptionsCustomizer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.ext.web.Router;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.time.Duration;
import org.eclipse.microprofile.config.inject.ConfigProperty;

/** Every path that the server answers. The guard comes before all of them. */
@Singleton
final class Routes implements HttpServerOptionsCustomizer {
    private final Duration keepAlive;

    Routes(@ConfigProperty(name = "bulkhead.keep-alive") Duration keepAlive) {
        this.keepAlive = keepAlive;
    }

    void mount(@Observes Router router) {
        HttpTransport transport = HttpTransport.current();
        RequestBody body = new RequestBody();
        StreamableEndpoint streamable = new StreamableEndpoint(transport.service, keepAlive);
        SseEndpoint sse = new SseEndpoint(transport.service, keepAlive);

        router.route().handler(new Guard(transport.settings));
        router.post("/mcp").handler(http -> body.read(http, message -> streamable.post(http, message)));
        router.get("/mcp").handler(streamable::get);
        router.delete("/mcp").handler(streamable::delete);
        router.route("/mcp").handler(http -> {
            http.response().putHeader("Allow", "POST, DELETE");
            new Refusal(405, "Send messages by POST. GET needs a session.").send(http);
        });
        router.get("/sse").handler(sse::connect);
        router.post(SseEndpoint.MESSAGES).handler(http -> body.read(http, message -> sse.post(http, message)));
        router.route("/sse").handler(http -> {
            http.response().putHeader("Allow", "GET");
            new Refusal(405, "This is the legacy SSE endpoint. Streamable HTTP is at /mcp.").send(http);
        });
        router.route()
                .handler(http -> new Refusal(404, "Streamable HTTP is at /mcp, and legacy SSE at /sse.").send(http));
        router.route().failureHandler(http -> {
            if (http.failure() instanceof Refusal refusal) {
                refusal.send(http);
            } else {
                http.next();
            }
        });
    }

    // Java's client offers an upgrade to HTTP/2, during which Vert.x would buffer a body before the guard has run.
    @Override
    public void customizeHttpServer(HttpServerOptions options) {
        options.setHttp2ClearTextEnabled(false);
    }
}
