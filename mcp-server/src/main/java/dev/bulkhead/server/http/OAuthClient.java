package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.CredentialRejection;
import dev.bulkhead.server.auth.LogThrottle;
import dev.bulkhead.server.transfer.FileAddress;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The requests that this server makes of its OAuth provider as a client: for the console's log-in, and to ask about a
 * token that only the provider can read. They block.
 */
final class OAuthClient {
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    /** Any stranger can cause a request. */
    private static final int MAX_AT_ONCE = 16;

    private static final ObjectMapper JSON = new ObjectMapper();
    private static final System.Logger LOG = System.getLogger(OAuthClient.class.getName());

    private final String issuer;
    private final OAuthSettings.Client client;
    private final HttpClient http = HttpClient.newBuilder()
            .connectTimeout(PATIENCE)
            .version(HttpClient.Version.HTTP_1_1)
            .build();
    private final Semaphore requests = new Semaphore(MAX_AT_ONCE);
    private final LogThrottle warnings = new LogThrottle(Duration.ofMinutes(1));
    private volatile @Nullable JsonNode metadata;

    OAuthClient(String issuer, OAuthSettings.Client client) {
        this.issuer = issuer;
        this.client = client;
    }

    String id() {
        return client.id();
    }

    /** {@code name} is a key of the provider's metadata, such as {@code token_endpoint}. */
    URI endpoint(String name) {
        JsonNode known = metadata;
        if (known == null) {
            known = send(HttpRequest.newBuilder(
                    URI.create(issuer.replaceFirst("/$", "") + "/.well-known/openid-configuration")));
            if (!known.path("issuer").asText().equals(issuer)) {
                throw unavailable("its OpenID Connect discovery is missing, or names another issuer");
            }
            metadata = known;
        }
        try {
            URI address = WebAddress.parse(name, known.path(name).asText());
            if (WebAddress.isPrivateInTransit(address)) {
                return address;
            }
        } catch (Fault e) {
            // Reported below.
        }
        throw unavailable("it has no " + name + " with https");
    }

    /** Returns the provider's answer, which may be an OAuth error. */
    JsonNode post(String endpoint, Map<String, String> form) {
        HttpRequest.Builder request =
                HttpRequest.newBuilder(endpoint(endpoint)).header("Content-Type", "application/x-www-form-urlencoded");
        Map<String, String> fields = new HashMap<>(form);
        if (client.secret().isEmpty()) {
            fields.put("client_id", client.id());
        } else {
            String pair = FileAddress.encode(client.id()) + ":" + FileAddress.encode(client.secret());
            request.header("Authorization", "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8)));
        }
        JsonNode answer = send(request.POST(HttpRequest.BodyPublishers.ofString(encode(fields))));
        if (answer.path("error").asText().equals("invalid_client")) {
            throw unavailable("it refuses the client " + client.id() + " or its secret");
        }
        return answer;
    }

    static String encode(Map<String, String> form) {
        return form.entrySet().stream()
                .map(field -> field.getKey() + "=" + FileAddress.encode(field.getValue()))
                .collect(Collectors.joining("&"));
    }

    private JsonNode send(HttpRequest.Builder request) {
        if (!requests.tryAcquire()) {
            throw unavailable(MAX_AT_ONCE + " requests are waiting for it");
        }
        CompletableFuture<HttpResponse<byte[]>> answer = http.sendAsync(
                request.header("Accept", "application/json").build(), HttpResponse.BodyHandlers.ofByteArray());
        try {
            HttpResponse<byte[]> response = answer.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
            if (response.statusCode() >= 500) {
                throw unavailable("it answers with status " + response.statusCode());
            }
            return JSON.readTree(response.body());
        } catch (IOException | ExecutionException | TimeoutException | InterruptedException e) {
            answer.cancel(true);
            throw unavailable(
                    e instanceof ExecutionException ? String.valueOf(e.getCause()) : "it gave no JSON in time");
        } finally {
            requests.release();
        }
    }

    private CredentialRejection unavailable(String cause) {
        if (warnings.tryPass()) {
            LOG.log(System.Logger.Level.WARNING, "The OAuth provider " + issuer + " cannot be used: " + cause + ".");
        }
        return OAuth.unavailable();
    }
}
