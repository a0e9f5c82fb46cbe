package dev.bulkhead.server.http;

import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.Identity;
import io.vertx.ext.web.RoutingContext;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Ends what a credential has open once it no longer holds: its responses, and a stored token's sessions. */
public final class OpenResponses {
    /** A quarter of the server's connections. Each open response holds one. */
    static final int MAX_FOR_EACH_TENANT = 1024;

    private final TenantLimit open = new TenantLimit(MAX_FOR_EACH_TENANT, Long.MAX_VALUE);
    private final Authenticator authenticator;
    private final Consumer<Identity> endSessions;
    private final Map<RoutingContext, Identity> responses = new ConcurrentHashMap<>();
    // A session outlives its requests, and an OAuth client takes its session along to its next token.
    private final Set<Identity> storedTokens = ConcurrentHashMap.newKeySet();

    public OpenResponses(Authenticator authenticator, Consumer<Identity> endSessions) {
        this.authenticator = authenticator;
        this.endSessions = endSessions;
    }

    /** Call it on the request's event loop, while the response is open. Returns false if the tenant has too many. */
    public boolean add(RoutingContext http, Identity identity) {
        String tenant = identity.caller().tenant();
        if (open.take(tenant, 1).isPresent()) {
            return false;
        }
        responses.put(http, identity);
        http.addEndHandler(ended -> remove(http));
        if (identity.kind() == Identity.Kind.STORED_TOKEN) {
            storedTokens.add(identity);
        }
        return true;
    }

    void remove(RoutingContext http) {
        Identity identity = responses.remove(http);
        if (identity != null) {
            open.giveBack(identity.caller().tenant(), 1);
        }
    }

    /** It blocks. */
    public void sweep() {
        Set<Identity> ended = new HashSet<>(storedTokens);
        ended.addAll(responses.values());
        ended.removeIf(authenticator::holds);
        responses.forEach((http, identity) -> {
            if (ended.contains(identity)) {
                // Not end(), which would wait behind whatever the client has not read.
                http.request().connection().close();
            }
        });
        ended.stream().filter(storedTokens::remove).forEach(endSessions);
    }
}
