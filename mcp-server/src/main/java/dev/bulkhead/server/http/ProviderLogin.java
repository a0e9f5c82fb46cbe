package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.CredentialRejection;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.net.URI;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The console's log-in at the OAuth provider, by an authorization code with PKCE. The page keeps the state and the
 * verifier meanwhile, so this server keeps nothing for a stranger. The access token never reaches the page.
 */
record ProviderLogin(Optional<OAuth> oauth, Authenticator authenticator, AccessFilter guard) {
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Base64.Encoder BASE64 = Base64.getUrlEncoder().withoutPadding();

    void mount(Router router) {
        Optional<OAuth> usable = oauth.filter(provider -> provider.client().isPresent());
        router.get("/api/provider")
                .handler(http -> HttpReplies.json(
                        http, 200, Map.of("issuer", usable.map(OAuth::issuer).orElse(""))));
        usable.ifPresent(provider -> {
            router.post("/api/provider/start")
                    .handler(http -> answer(http, http.vertx().executeBlocking(() -> start(provider), false)));
            router.post("/api/provider/finish").handler(http -> finish(http, provider));
        });
    }

    private static Map<String, String> start(OAuth provider) {
        OAuthClient client = provider.client().orElseThrow();
        String state = random();
        String verifier = random();
        Map<String, String> query = parameters(provider);
        query.putAll(Map.of(
                "response_type",
                "code",
                "client_id",
                client.id(),
                "scope",
                provider.loginScope(),
                "state",
                state,
                "code_challenge_method",
                "S256",
                "code_challenge",
                BASE64.encodeToString(Hashes.digest().digest(verifier.getBytes(UTF_8)))));
        URI endpoint = client.endpoint("authorization_endpoint");
        return Map.of(
                "url",
                endpoint + (endpoint.getRawQuery() == null ? "?" : "&") + OAuthClient.encode(query),
                "state",
                state,
                "verifier",
                verifier);
    }

    private static Map<String, String> parameters(OAuth provider) {
        Map<String, String> parameters = new HashMap<>(Map.of("redirect_uri", provider.origin() + "/"));
        provider.resource().ifPresent(resource -> parameters.put("resource", resource));
        return parameters;
    }

    // In headers, since a proxy logs addresses.
    private void finish(RoutingContext http, OAuth provider) {
        Map<String, String> form = parameters(provider);
        form.putAll(Map.of(
                "grant_type",
                "authorization_code",
                "code",
                AccessFilter.single(http.request(), "Bulkhead-Code"),
                "code_verifier",
                AccessFilter.single(http.request(), "Bulkhead-Verifier")));
        Context loop = http.vertx().getOrCreateContext();
        answer(
                http,
                loop.executeBlocking(
                                () -> accessToken(
                                        provider.client().orElseThrow().post("token_endpoint", form)),
                                false)
                        .compose(token -> provider.verify(token, loop))
                        .map(identity -> Map.of("key", authenticator.logIn(identity))));
    }

    private static String accessToken(JsonNode answer) {
        if (!answer.path("access_token").isTextual()) {
            String error = answer.path("error").asText().replaceAll("[^\\w]", "");
            throw new CredentialRejection(
                    CredentialRejection.Reason.INVALID, "The provider refused the log-in (" + error + "). Try again.");
        }
        return answer.path("access_token").asText();
    }

    private void answer(RoutingContext http, Future<Map<String, String>> outcome) {
        outcome.onSuccess(body -> HttpReplies.json(http, 200, body))
                .onFailure(cause -> http.fail(
                        cause instanceof CredentialRejection rejection ? guard.refuse(http, rejection) : cause));
    }

    private static String random() {
        byte[] bytes = new byte[32];
        RANDOM.nextBytes(bytes);
        return BASE64.encodeToString(bytes);
    }
}
