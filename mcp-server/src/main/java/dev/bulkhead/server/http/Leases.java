package dev.bulkhead.server.http;

import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.Identity;
import io.vertx.ext.web.RoutingContext;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Ends what a credential has open once it no longer holds: its responses, and a stored token's sessions. */
final class Leases {
    private final Authenticator authenticator;
    private final Consumer<Identity> endSessions;
    private final Map<RoutingContext, Identity> responses = new ConcurrentHashMap<>();
    // A session outlives its requests, and an OAuth client takes its session along to its next token.
    private final Set<Identity> storedTokens = ConcurrentHashMap.newKeySet();

    Leases(Authenticator authenticator, Consumer<Identity> endSessions) {
        this.authenticator = authenticator;
        this.endSessions = endSessions;
    }

    /** Call it on the request's event loop, while the response is open. */
    void add(RoutingContext http, Identity identity) {
        responses.put(http, identity);
        http.addEndHandler(ended -> responses.remove(http));
        if (identity.kind() == Identity.Kind.STORED_TOKEN) {
            storedTokens.add(identity);
        }
    }

    /** It blocks. */
    void sweep() {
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
