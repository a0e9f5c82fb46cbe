package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.auth.Identity;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Asks the provider about an opaque access token, as RFC 7662 describes. It blocks. */
final class TokenIntrospection {
    /** How long an answer is believed, and so how long a token outlasts its revocation at the provider. */
    private static final Duration TRUSTED_FOR = Duration.ofSeconds(30);

    private static final int MAX_KEPT = 10_000;

    private record Answer(Identity identity, Instant until) {}

    private final OAuthClient client;
    private final OAuthSettings settings;
    private final List<String> audiences;
    private final Map<String, Answer> byHash = new ConcurrentHashMap<>();

    TokenIntrospection(OAuthClient client, OAuthSettings settings, List<String> audiences) {
        this.client = client;
        this.settings = settings;
        this.audiences = audiences;
    }

    /** Throws a {@link CredentialRejection} unless the token is active, and is for this server. */
    Identity identify(String token) {
        Instant now = Instant.now();
        String hash = Hashes.of(token.getBytes(UTF_8));
        Answer known = byHash.get(hash);
        if (known != null && now.isBefore(known.until())) {
            return known.identity();
        }
        Identity identity = judge(
                client.post("introspection_endpoint", Map.of("token", token, "token_type_hint", "access_token")), now);
        byHash.values().removeIf(answer -> !now.isBefore(answer.until()));
        if (byHash.size() < MAX_KEPT) {
            byHash.put(hash, new Answer(identity, Collections.min(List.of(now.plus(TRUSTED_FOR), identity.expires()))));
        }
        return identity;
    }

    private Identity judge(JsonNode claims, Instant now) {
        if (!claims.path("active").booleanValue()) {
            throw OAuth.invalid("is wrong, or has expired or been revoked");
        }
        if (claims.has("iss") && !claims.path("iss").asText().equals(settings.issuer())) {
            throw OAuth.invalid("is not from the issuer " + settings.issuer());
        }
        JsonNode audience = claims.path("aud");
        if ((audience.isArray() ? audience.valueStream() : Stream.of(audience))
                .map(JsonNode::asText)
                .noneMatch(audiences::contains)) {
            throw OAuth.invalid("is not for this server: its audience must be " + audiences.get(0));
        }
        if (Stream.of("token_type", "token_use", "typ")
                .anyMatch(name ->
                        claims.path(name).asText().toLowerCase(Locale.ROOT).matches("refresh.*|id(_token)?|dpop"))) {
            throw OAuth.invalid("is another kind of token");
        }
        if (claims.path("exp").asLong() <= now.getEpochSecond()
                || claims.path("nbf").asLong() > now.getEpochSecond() + 5) {
            throw OAuth.invalid("has no expiry, or is not valid now");
        }
        return settings.claims().identify(claims);
    }
}
