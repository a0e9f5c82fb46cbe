package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.server.console.ConsoleAsset;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;

/** The console's files. They are served before the log-in, which they ask for. */
final class ConsolePage {
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
            + " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
            + " require-trusted-types-for 'script'; trusted-types 'none'";

    private ConsolePage() {}

    static void mountForBrowsers(Router router) {
        router.get("/console/:name").handler(http -> send(http, http.pathParam("name")));
        router.get("/").handler(http -> {
            // Any other client may be looking for MCP, and needs the challenge.
            if (AccessFilter.single(http.request(), "Accept").contains("text/html")) {
                sendIndex(http);
            } else {
                http.next();
            }
        });
    }

    static void sendIndex(RoutingContext http) {
        send(http, "index.html");
    }

    private static void send(RoutingContext http, String name) {
        http.vertx()
                .executeBlocking(
                        () -> ConsoleAsset.named(name)
                                .orElseThrow(() -> new HttpRefusal(404, "The console has no such file.")),
                        false)
                .onFailure(http::fail)
                .onSuccess(asset -> {
                    http.response()
                            .putHeader("Content-Security-Policy", POLICY)
                            .putHeader("Cross-Origin-Opener-Policy", "same-origin")
                            .putHeader("Cross-Origin-Resource-Policy", "same-origin")
                            .putHeader("Referrer-Policy", "same-origin");
                    HttpReplies.send(http, 200, asset.type(), asset.content().getBytes(UTF_8));
                });
    }
}
