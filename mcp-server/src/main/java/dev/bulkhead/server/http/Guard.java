package dev.bulkhead.server.http;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.protocol.Caller;
import io.vertx.core.Handler;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.util.List;
import java.util.Optional;

/** Lets a request through only with a known Host, no foreign Origin, and a valid bearer token. */
final class Guard implements Handler<RoutingContext> {
    private static final String CALLER = "bulkhead.caller";
    private static final String SCHEME = "Bearer ";

    private final HostNames names;
    private final Authenticator authenticator;

    Guard(HttpSettings settings) {
        this.names = new HostNames(settings.host(), settings.otherNames());
        this.authenticator = settings.authenticator();
    }

    static Caller caller(RoutingContext http) {
        return requireNonNull(http.get(CALLER));
    }

    @Override
    public void handle(RoutingContext http) {
        HttpServerRequest request = http.request();
        String host = single(request, "Host");
        if (!names.allows(host, request.localAddress().hostAddress())) {
            throw new Refusal(
                    403, "The Host header is not a name of this server. The operator can add one with --allow-host.");
        }
        if (request.headers().contains("Origin") && !HostNames.isSameOrigin(single(request, "Origin"), host)) {
            throw new Refusal(403, "The Origin header names another site. Web pages may not call this server.");
        }
        String authorization = single(request, "Authorization");
        boolean bearer = authorization.regionMatches(true, 0, SCHEME, 0, SCHEME.length());
        Optional<Caller> caller = bearer
                ? authenticator.authenticate(
                        authorization.substring(SCHEME.length()).strip())
                : Optional.empty();
        if (caller.isEmpty()) {
            http.response()
                    .putHeader(
                            "WWW-Authenticate",
                            "Bearer realm=\"bulkhead\"" + (bearer ? ", error=\"invalid_token\"" : ""));
            throw new Refusal(
                    401,
                    (bearer ? "The bearer token is wrong." : "The request has no bearer token.")
                            + " Send the server's token as \"Authorization: Bearer TOKEN\".");
        }
        http.put(CALLER, caller.get());
        http.next();
    }

    /** A header's value, or "" if it is missing or repeated. */
    static String single(HttpServerRequest request, String header) {
        List<String> values = request.headers().getAll(header);
        return values.size() == 1 ? values.get(0) : "";
    }
}
