package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.audit.Recorder;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.CredentialRejection;
import dev.bulkhead.server.auth.FailedLogins;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.http.GracefulShutdown;
import dev.bulkhead.server.http.OpenResponses;
import dev.bulkhead.server.http.PeriodicTasks;
import dev.bulkhead.server.transfer.Links;
import io.vertx.core.Context;
import io.vertx.ext.web.RoutingContext;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Says who is calling. The control API takes a token of this server. A sandbox's own ports take two keys that are
 * derived from such a token, so that they open only that sandbox, are stored nowhere, and end with the token.
 */
final class E2bAccess {
    static final String KEY_PREFIX = "e2b_";
    static final String TRAFFIC_HEADER = "E2B-Traffic-Access-Token";
    private static final String ROUTE = "e2b";

    /** What a derived key is for. */
    enum Purpose {
        DAEMON,
        TRAFFIC,
        IDEMPOTENCY
    }

    private final Authenticator authenticator;
    private final E2bRecords records;
    private final FailedLogins failures;
    private final OpenResponses responses;

    E2bAccess(Authenticator authenticator, E2bRecords records, Recorder audit, GracefulShutdown stop) {
        this.authenticator = authenticator;
        this.records = records;
        failures = new FailedLogins(audit, task -> Threads.start("failed-login", task));
        responses = new OpenResponses(authenticator, identity -> {});
        PeriodicTasks.every(Duration.ofSeconds(1), responses::sweep);
        PeriodicTasks.every(FailedLogins.PERIOD, failures::flush);
        stop.beforeClosing(failures::flush);
    }

    /** Runs {@code check} on another thread. If that passes, {@code then} runs on the request's event loop. */
    <T> void admit(RoutingContext http, Threads.Step<T> check, Consumer<T> then) {
        Context loop = http.vertx().getOrCreateContext();
        var unused = Threads.submit("e2b-admission", check)
                .whenComplete((admitted, failure) -> loop.runOnContext(ignored -> {
                    if (http.response().closed()) {
                        return;
                    }
                    try {
                        if (failure != null) {
                            throw refusal(http, failure);
                        }

                        then.accept(admitted);
                    } catch (RuntimeException e) {
                        http.fail(e);
                    }
                }));
    }

    /** Ends the response if its token ends. Call it on the request's event loop. */
    void tieToToken(RoutingContext http, Identity identity) {
        if (!responses.add(http, identity)) {
            throw new E2bRefusal(429, "Your tenant has too many requests and streams open. Close one and try again.");
        }
    }

    private E2bRefusal refusal(RoutingContext http, Throwable failure) {
        if (!(failure instanceof CredentialRejection rejection)) {
            return E2bRefusal.of(failure);
        }
        failures.add(rejection, http.request().remoteAddress().hostAddress(), ROUTE);
        int status =
                switch (rejection.reason()) {
                    case ROLE -> 403;
                    case UNAVAILABLE -> 503;
                    default -> 401;
                };
        return new E2bRefusal(status, rejection.getMessage());
    }

    Identity byApiKey(E2bRequest request) {
        String key = request.header("X-API-Key");
        Identity identity = authenticator
                .authenticate(key)
                .or(() -> key.matches(KEY_PREFIX + "([0-9a-f]{2}){1,4096}+")
                        ? authenticator.authenticate(
                                new String(HexFormat.of().parseHex(key.substring(KEY_PREFIX.length())), UTF_8))
                        : Optional.empty())
                .orElseThrow(() -> wrong("The API key is wrong. Set E2B_API_KEY to a token of this Bulkhead server."));
        if (!identity.role().callsTools()) {
            throw new CredentialRejection(
                    CredentialRejection.Reason.ROLE,
                    "The role " + identity.role().id() + " may not use sandboxes.",
                    identity.scope());
        }
        return identity;
    }

    /** {@code subject} is a sandbox's id, or what else the key is for. */
    String keyFor(Identity identity, Purpose purpose, String subject) {
        return key(
                authenticator
                        .keySource(identity.storedTokenId())
                        .orElseThrow(() -> new E2bRefusal(401, "The token has been removed.")),
                purpose,
                subject);
    }

    private static String key(Authenticator.KeySource source, Purpose purpose, String subject) {
        return source.keyFor().apply(ROUTE + " " + purpose.name() + " " + subject);
    }

    Visit byToken(String id, E2bRequest request, boolean trafficTokenWillDo) {
        E2bSandbox sandbox = records.find(id).orElseThrow(E2bRefusal::notRunning);
        return match(
                        sandbox,
                        Purpose.DAEMON,
                        key -> same(request.header("X-Access-Token"), key),
                        authenticator::keySource)
                .or(() -> trafficTokenWillDo
                        ? match(
                                sandbox,
                                Purpose.TRAFFIC,
                                key -> same(request.header(TRAFFIC_HEADER), key),
                                authenticator::keySource)
                        : Optional.empty())
                .orElseThrow(() -> wrong("The sandbox's access token is wrong. Connect to the sandbox again."));
    }

    /** A port that is open to all is used in the name of the token that made the sandbox. */
    Visit toPort(String id, List<String> shown, boolean mayBePublic) {
        E2bSandbox sandbox = records.find(id).orElseThrow(E2bRefusal::notRunning);
        Optional<Visit> holder = match(
                sandbox,
                Purpose.TRAFFIC,
                key -> shown.stream().anyMatch(given -> same(given, key)),
                authenticator::keySource);
        if (holder.isPresent()) {
            return holder.get();
        }
        return authenticator
                .keySource(sandbox.record().tokens().get(0))
                .filter(maker -> mayBePublic && sandbox.record().origin().publicTraffic())
                .map(maker -> new Visit(sandbox, maker.identity().get(), Optional.empty()))
                .orElseThrow(() -> new E2bRefusal(
                        403,
                        "This port is private. Send the sandbox's traffic_access_token in the header " + TRAFFIC_HEADER
                                + ", or in a browser as ?" + Links.PREVIEW_KEY + "=TOKEN."));
    }

    /** With E2B_SANDBOX_URL, a signed URL names no sandbox, and then each is tried. */
    Visit bySignature(Optional<String> id, E2bRequest request) {
        String expiry = request.query("signature_expiration");
        String start = String.join(
                ":",
                request.query("path"),
                request.method().equals("POST") ? "write" : "read",
                request.query("username"),
                "");
        Predicate<String> signs = key ->
                same(request.query("signature"), signature(start + key + (expiry.isEmpty() ? "" : ":" + expiry)));
        Map<String, Optional<Authenticator.KeySource>> sources = new HashMap<>();
        Visit visit = id
                .map(named -> List.of(records.find(named).orElseThrow(E2bRefusal::notRunning)))
                .orElseGet(records::all)
                .stream()
                .flatMap(sandbox -> match(
                        sandbox,
                        Purpose.DAEMON,
                        signs,
                        token -> sources.computeIfAbsent(token, authenticator::keySource))
                        .stream())
                .findFirst()
                .orElseThrow(() -> wrong("The URL's signature is wrong, or its sandbox is gone."));
        if (!expiry.isEmpty()
                && !(expiry.matches("[0-9]{1,12}")
                        && Long.parseLong(expiry) >= Instant.now().getEpochSecond())) {
            throw new CredentialRejection(
                    CredentialRejection.Reason.EXPIRED,
                    "The URL has expired. Ask for a new one.",
                    visit.identity().scope());
        }
        return visit;
    }

    private static String signature(String text) {
        return "v1_"
                + Base64.getEncoder()
                        .withoutPadding()
                        .encodeToString(HexFormat.of().parseHex(Hashes.of(text.getBytes(UTF_8))));
    }

    private static Optional<Visit> match(
            E2bSandbox sandbox,
            Purpose purpose,
            Predicate<String> isShown,
            Function<String, Optional<Authenticator.KeySource>> sources) {
        for (String token : sandbox.record().tokens()) {
            Optional<Authenticator.KeySource> source = sources.apply(token);
            Optional<String> key = source.map(
                            found -> key(found, purpose, sandbox.record().id()))
                    .filter(isShown);
            if (key.isPresent()) {
                return Optional.of(new Visit(
                        sandbox,
                        source.orElseThrow().identity().get(),
                        key.filter(unused -> purpose == Purpose.TRAFFIC)));
            }
        }
        return Optional.empty();
    }

    private static boolean same(String given, String expected) {
        return MessageDigest.isEqual(given.getBytes(UTF_8), expected.getBytes(UTF_8));
    }

    private static CredentialRejection wrong(String message) {
        return new CredentialRejection(CredentialRejection.Reason.UNKNOWN, message);
    }
}
