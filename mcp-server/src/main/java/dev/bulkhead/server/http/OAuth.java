package dev.bulkhead.server.http;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.server.auth.CredentialRejection;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.auth.LogThrottle;
import io.quarkus.oidc.AccessTokenCredential;
import io.quarkus.oidc.TenantIdentityProvider;
import io.quarkus.security.AuthenticationFailedException;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.URI;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jose4j.jwt.consumer.ErrorCodes;
import org.jose4j.jwt.consumer.InvalidJwtException;

/**
 * The resource server of the MCP authorization specification. quarkus-oidc finds the provider's keys, and checks a
 * token's signature, issuer, audience and times. It is asked only by the guard, so the server's own tokens never wait
 * for the provider.
 */
final class OAuth {
    static final String METADATA = "/.well-known/oauth-protected-resource";
    /** A client insists on metadata for the very address that it was given, so each has its own. */
    static final List<String> RESOURCES = List.of("", "/mcp", "/sse");

    private static final Pattern SIGNED = Pattern.compile("[\\w-]+\\.[\\w-]+\\.[\\w-]+");
    private static final Pattern OWN = Pattern.compile("bh[a-z]?_");
    private static final Duration PATIENCE = Duration.ofSeconds(5);
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final System.Logger LOG = System.getLogger(OAuth.class.getName());

    private final OAuthSettings settings;
    private final URI origin;
    private final TenantIdentityProvider provider;
    private final Optional<OAuthClient> client;
    private final Optional<TokenIntrospection> introspection;
    private final LogThrottle warnings = new LogThrottle(Duration.ofMinutes(1));
    private final LogThrottle retries = new LogThrottle(Duration.ofSeconds(1));
    private volatile boolean down;
    private volatile boolean hasKeys;

    OAuth(OAuthSettings settings, URI origin, TenantIdentityProvider provider) {
        this.settings = settings;
        this.origin = origin;
        this.provider = provider;
        client = settings.client().map(given -> new OAuthClient(settings.issuer(), given));
        introspection = client.filter(unused -> settings.client().orElseThrow().introspects())
                .map(own -> new TokenIntrospection(own, settings, audiences(settings, origin)));
    }

    private static List<String> audiences(OAuthSettings settings, URI origin) {
        return settings.audiences().isEmpty()
                ? Stream.of("/mcp", "/sse", "", "/").map(path -> origin + path).toList()
                : settings.audiences();
    }

    String issuer() {
        return settings.issuer();
    }

    URI origin() {
        return origin;
    }

    Optional<OAuthClient> client() {
        return client;
    }

    /** What a token is asked for by RFC 8707, which takes only an address. */
    Optional<String> resource() {
        return audiences(settings, origin).stream()
                .filter(audience -> audience.matches("[a-z]+:.+"))
                .findFirst();
    }

    String loginScope() {
        return Stream.concat(Stream.of("openid"), settings.claims().scopes().stream())
                .distinct()
                .collect(Collectors.joining(" "));
    }

    static Map<String, String> quarkusProperties(OAuthSettings settings, URI origin) {
        Map<String, String> properties = new HashMap<>(Map.of(
                "tenant-enabled", "true",
                "auth-server-url", settings.issuer(),
                "connection-timeout", PATIENCE.toString(),
                "token.issuer", settings.issuer(),
                "token.audience", HttpSettings.list(audiences(settings, origin).stream())));
        settings.keys().ifPresent(url -> properties.putAll(Map.of("discovery-enabled", "false", "jwks-path", url)));
        Map<String, String> named = new HashMap<>();
        properties.forEach((key, value) -> named.put("quarkus.oidc." + key, value));
        return named;
    }

    /** RFC 9728. */
    Map<String, Object> metadata(String resource) {
        Map<String, Object> document = new LinkedHashMap<>();
        document.put("resource", origin + resource);
        document.put("resource_name", "Bulkhead");
        document.put("authorization_servers", List.of(settings.issuer()));
        document.put("bearer_methods_supported", List.of("header"));
        if (!settings.claims().scopes().isEmpty()) {
            document.put("scopes_supported", settings.claims().scopes());
        }
        return document;
    }

    /** What WWW-Authenticate gains on a route. */
    String challenge(String route) {
        String resource = route.equals(SseEndpoint.MESSAGES) ? "/sse" : route;
        List<String> scopes = settings.claims().scopes();
        return ", resource_metadata=\"" + origin + METADATA + (RESOURCES.contains(resource) ? resource : "") + "\""
                + (scopes.isEmpty() ? "" : ", scope=\"" + String.join(" ", scopes) + "\"");
    }

    /** Fails with a {@link CredentialRejection}. */
    Future<Identity> verify(String token, Context context) {
        if (!SIGNED.matcher(token).matches()) {
            // A mistyped token of this server's own is not the provider's to see.
            return introspection
                    .filter(unused -> !OWN.matcher(token).lookingAt())
                    .map(asker -> context.executeBlocking(() -> asker.identify(token), false))
                    .orElseGet(() -> Future.failedFuture(CredentialRejection.unknown()));
        }
        // Without keys, each try is a request to the provider, which strangers must not be able to multiply.
        if (down && !hasKeys && !retries.tryPass()) {
            return Future.failedFuture(unavailable());
        }
        return Future.fromCompletionStage(
                        provider.authenticate(new AccessTokenCredential(token))
                                .ifNoItem()
                                .after(PATIENCE.multipliedBy(2))
                                .fail()
                                .subscribeAsCompletionStage(),
                        context)
                .recover(failure -> Future.failedFuture(explain(failure)))
                .map(verified -> identify(token));
    }

    private Identity identify(String verified) {
        hasKeys = true;
        try {
            return settings.claims()
                    .identify(JSON.readTree(Base64.getUrlDecoder().decode(verified.split("\\.", -1)[1])));
        } catch (IOException | IllegalArgumentException e) {
            throw invalid("is not well formed");
        }
    }

    private CredentialRejection explain(Throwable failure) {
        boolean judged = false;
        Throwable root = failure;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof InvalidJwtException invalid) {
                hasKeys = true;
                return explain(invalid);
            }
            judged |= cause instanceof AuthenticationFailedException;
            root = cause;
        }
        if (judged) {
            return invalid("cannot be verified");
        }
        down = true;
        if (warnings.tryPass()) {
            LOG.log(
                    Level.WARNING,
                    "The keys of the OAuth provider " + settings.issuer() + " cannot be fetched: " + root);
        }
        return unavailable();
    }

    // The library's own messages quote the token.
    private CredentialRejection explain(InvalidJwtException invalid) {
        if (invalid.hasErrorCode(ErrorCodes.AUDIENCE_INVALID) || invalid.hasErrorCode(ErrorCodes.AUDIENCE_MISSING)) {
            return invalid("is not for this server: its audience must be "
                    + (settings.audiences().isEmpty() ? origin + "/mcp" : String.join(" or ", settings.audiences())));
        }
        if (invalid.hasErrorCode(ErrorCodes.ISSUER_INVALID) || invalid.hasErrorCode(ErrorCodes.ISSUER_MISSING)) {
            return invalid("is not from the issuer " + settings.issuer());
        }
        return invalid.hasExpired()
                ? new CredentialRejection(
                        CredentialRejection.Reason.EXPIRED, "The access token has expired. Get a new one.")
                : invalid("is not signed by the provider, or is not valid now");
    }

    static CredentialRejection invalid(String what) {
        return new CredentialRejection(CredentialRejection.Reason.INVALID, "The access token " + what + ".");
    }

    static CredentialRejection unavailable() {
        return new CredentialRejection(
                CredentialRejection.Reason.UNAVAILABLE, "The OAuth provider cannot be reached. Try again soon.");
    }
}
