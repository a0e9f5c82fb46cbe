package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.auth.MetricsToken;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.metrics.Metrics;
import dev.bulkhead.server.protocol.Caller;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;

/** {@code /metrics}: the host's token gets all, and an auditor or an operator gets their own tenant's. */
final class MetricsEndpoint {
    private static final String PATH = "/metrics";
    private static final Caller HOST = new Caller("", "");

    private final Metrics metrics;
    private final BlockingRequests workers;

    MetricsEndpoint(Sandboxes sandboxes, BlockingRequests workers) {
        this.metrics = new Metrics(sandboxes);
        this.workers = workers;
        sandboxes.audit().listen(metrics::count);
    }

    void mountForHost(Router router, MetricsToken token) {
        router.get(PATH).handler(http -> {
            if (token.matches(AccessFilter.bearerToken(http))) {
                scrape(http, HOST, metrics::ofHost);
            } else {
                http.next();
            }
        });
    }

    void mountForTenants(Router router, AccessFilter guard) {
        router.get(PATH)
                .handler(guard.require(Role::readsTenant, "read metrics"))
                .handler(http -> {
                    Caller caller = AccessFilter.caller(http);
                    scrape(http, caller, () -> metrics.ofTenant(caller.tenant()));
                });
    }

    private void scrape(RoutingContext http, Caller caller, Threads.Step<String> text) {
        workers.run(
                http,
                caller,
                text,
                body -> HttpReplies.send(http, 200, "text/plain; version=0.0.4; charset=utf-8", body.getBytes(UTF_8)));
    }
}
