package dev.bulkhead.server.http;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.CredentialRejection;
import dev.bulkhead.server.auth.FailedLogins;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.protocol.Caller;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The checks in front of the routes: a known Host, no foreign Origin, a valid bearer token and a role that fits. */
final class AccessFilter {
    private static final String IDENTITY = "bulkhead.identity";
    private static final String RELEASE = "bulkhead.release";
    private static final String IN_PROTOCOL = "bearer.";
    private static final String SCHEME = "Bearer ";
    private static final Set<String> ROUTES =
            Set.of("/mcp", "/sse", SseEndpoint.MESSAGES, "/metrics", "/api", "/v1", "/");

    private final HostNames names;
    private final Authenticator authenticator;
    private final Optional<OAuth> oauth;
    private final OpenResponses leases;
    private final FailedLogins failures;

    AccessFilter(
            HostNames names,
            Authenticator authenticator,
            Optional<OAuth> oauth,
            OpenResponses leases,
            FailedLogins failures) {
        this.names = names;
        this.authenticator = authenticator;
        this.oauth = oauth;
        this.leases = leases;
        this.failures = failures;
    }

    static Identity identity(RoutingContext http) {
        return requireNonNull(http.get(IDENTITY));
    }

    static Caller caller(RoutingContext http) {
        return identity(http).caller();
    }

    /** For a request that has become a WebSocket, whose response never ends. */
    static void release(RoutingContext http) {
        requireNonNull(http.<Runnable>get(RELEASE)).run();
    }

    void checkSite(RoutingContext http) {
        HttpServerRequest request = http.request();
        String host = single(request, "Host");
        if (!names.allows(host, request.localAddress().hostAddress())) {
            throw new HttpRefusal(
                    403, "The Host header is not a name of this server. The operator can add one with --allow-host.");
        }
        if (request.headers().contains("Origin") && !HostNames.isSameOrigin(single(request, "Origin"), host)) {
            throw new HttpRefusal(403, "The Origin header names another site. Web pages may not call this server.");
        }
        http.next();
    }

    void authenticate(RoutingContext http) {
        if (http.request().headers().getAll("Authorization").size() > 1) {
            throw refuse(
                    http,
                    new CredentialRejection(CredentialRejection.Reason.MALFORMED, "Send one Authorization header."));
        }
        String token = bearerToken(http);
        if (token.isEmpty()) {
            // Not a failed log-in: this is how a client asks where to get a token.
            challenge(http, "");
            throw new HttpRefusal(401, "The request has no bearer token. Send one as \"Authorization: Bearer TOKEN\".");
        }
        http.request().pause();
        identify(http, token).onComplete(outcome -> {
            if (outcome.failed()) {
                http.fail(
                        outcome.cause() instanceof CredentialRejection rejection
                                ? refuse(http, rejection)
                                : outcome.cause());
            } else if (!http.response().closed()) {
                admit(http, outcome.result());
            }
        });
    }

    private void admit(RoutingContext http, Identity identity) {
        if (leases.add(http, identity)) {
            http.put(IDENTITY, identity).put(RELEASE, (Runnable) () -> leases.remove(http));
            http.next();
        } else {
            http.response().putHeader("Connection", "close");
            http.fail(new HttpRefusal(
                    429,
                    "Your tenant has " + OpenResponses.MAX_FOR_EACH_TENANT
                            + " requests and streams open. Close one and try again."));
        }
    }

    private Future<Identity> identify(RoutingContext http, String token) {
        boolean console = route(http).equals("/api") || route(http).equals("/v1");
        return http.vertx()
                .executeBlocking(
                        () -> authenticator
                                .authenticate(token)
                                .or(() -> console ? authenticator.authenticateLogin(token) : Optional.empty()),
                        false)
                .compose(own -> own.map(Future::succeededFuture)
                        .or(() -> oauth.map(
                                provider -> provider.verify(token, http.vertx().getOrCreateContext())))
                        .orElseGet(() -> Future.failedFuture(CredentialRejection.unknown())));
    }

    /** {@code action} ends the sentence "The role ... may not". */
    Handler<RoutingContext> require(Predicate<Role> allowed, String action) {
        return http -> {
            Identity identity = identity(http);
            if (!allowed.test(identity.role())) {
                throw refuse(
                        http,
                        new CredentialRejection(
                                CredentialRejection.Reason.ROLE,
                                "The role " + identity.role().id() + " may not " + action + ".",
                                identity.scope()));
            }
            http.next();
        };
    }

    /** The statuses and errors are those of RFC 6750, section 3.1. */
    HttpRefusal refuse(RoutingContext http, CredentialRejection rejection) {
        failures.add(rejection, http.request().remoteAddress().hostAddress(), route(http));
        int status =
                switch (rejection.reason()) {
                    case MALFORMED -> 400;
                    case UNKNOWN, EXPIRED, REVOKED, INVALID -> 401;
                    case CLAIMS, SCOPE, ROLE -> 403;
                    case UNAVAILABLE -> 503;
                };
        switch (status) {
            case 400 -> challenge(http, ", error=\"invalid_request\"");
            case 401 -> challenge(http, ", error=\"invalid_token\"");
            case 403 -> challenge(http, ", error=\"insufficient_scope\"");
            default -> http.response().putHeader("Retry-After", "5");
        }
        return new HttpRefusal(status, rejection.getMessage());
    }

    private void challenge(RoutingContext http, String error) {
        http.response()
                .putHeader(
                        "WWW-Authenticate",
                        "Bearer realm=\"bulkhead\"" + error
                                + oauth.map(provider -> provider.challenge(route(http)))
                                        .orElse(""));
    }

    /** One of a few names, whatever path was sent. */
    private static String route(RoutingContext http) {
        String path = http.normalizedPath();
        int end = path.indexOf('/', 1);
        String first = end < 0 ? path : path.substring(0, end);
        return ROUTES.contains(first) ? first : "other";
    }

    /** "" if there is none. */
    static String bearerToken(RoutingContext http) {
        String authorization = single(http.request(), "Authorization");
        if (authorization.isEmpty() && http.normalizedPath().startsWith(ShellEndpoint.PATH)) {
            // A page can give a WebSocket no header but this.
            return Stream.of(single(http.request(), "Sec-WebSocket-Protocol").split(", *", -1))
                    .filter(offered -> offered.startsWith(IN_PROTOCOL))
                    .map(offered -> offered.substring(IN_PROTOCOL.length()))
                    .findFirst()
                    .orElse("");
        }
        return authorization.regionMatches(true, 0, SCHEME, 0, SCHEME.length())
                ? authorization.substring(SCHEME.length()).strip()
                : "";
    }

    /** A header's value, or "" if it is missing or repeated. */
    static String single(HttpServerRequest request, String header) {
        List<String> values = request.headers().getAll(header);
        return values.size() == 1 ? values.get(0) : "";
    }
}
