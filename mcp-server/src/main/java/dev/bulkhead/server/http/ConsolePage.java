package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.server.console.ConsoleAsset;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;

/** The console's files. They are served before the log-in, which they ask for. */
final class ConsolePage {
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
            + " connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
            + " require-trusted-types-for 'script'; trusted-types 'none'";

    /** xterm.js writes style sheets and empties its rows as markup, so it has a frame of its own. */
    private static final String FOR_TERMINAL =
            "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline';"
                    + " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'";

    private ConsolePage() {}

    static void mountFiles(Router router) {
        router.get("/console/:name").handler(http -> send(http, http.pathParam("name")));
    }

    static void mountForBrowsers(Router router) {
        mountFiles(router);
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

    static void send(RoutingContext http, String name) {
        http.vertx()
                .executeBlocking(
                        () -> ConsoleAsset.named(name)
                                .orElseThrow(() -> new HttpRefusal(404, "The console has no such file.")),
                        false)
                .onFailure(http::fail)
                .onSuccess(asset -> {
                    http.response()
                            .putHeader("Content-Security-Policy", name.equals("terminal.html") ? FOR_TERMINAL : POLICY)
                            .putHeader("Cross-Origin-Opener-Policy", "same-origin")
                            .putHeader("Cross-Origin-Resource-Policy", "same-origin")
                            .putHeader("Referrer-Policy", "same-origin");
                    HttpReplies.send(http, 200, asset.type(), asset.content().getBytes(UTF_8));
                });
    }
}
