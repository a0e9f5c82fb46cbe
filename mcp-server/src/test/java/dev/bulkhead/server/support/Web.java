package dev.bulkhead.server.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.restassured.RestAssured;
import io.restassured.config.HttpClientConfig;
import io.restassured.config.RestAssuredConfig;
import io.restassured.config.SSLConfig;
import io.restassured.response.Response;
import io.restassured.specification.RequestSpecification;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;

/**
 * HTTP requests to a server, with one credential or, if that is null, none. REST Assured sends the plain ones.
 *
 * @param client for streams, which REST Assured would read to their end. Its trust in certificates holds for both
 */
public record Web(HttpClient client, URI server, String token) {
    public static final String SESSION = "Mcp-Session-Id";
    private static final String ACCEPTED = "application/json, text/event-stream";

    public Web as(String other) {
        return new Web(client, server, other);
    }

    /** Headers are names and values in turn. An empty body is left out. */
    public Response send(String method, String path, String body, String... headers) {
        RequestSpecification request = RestAssured.given()
                .config(config())
                .urlEncodingEnabled(false)
                .accept(ACCEPTED)
                .contentType("application/json");
        if (token != null) {
            request.header("Authorization", "Bearer " + token);
        }
        for (int i = 0; i < headers.length; i += 2) {
            request.header(headers[i], headers[i + 1]);
        }
        if (!body.isEmpty()) {
            request.body(body);
        }
        Response response = request.request(method, server.resolve(path).toString());
        // The body is read only on demand, and the call is not over until it has come.
        response.asByteArray();
        return response;
    }

    @SuppressWarnings("deprecation") // REST Assured takes no other socket factory.
    private RestAssuredConfig config() {
        return RestAssuredConfig.config()
                .sslConfig(SSLConfig.sslConfig()
                        .sslSocketFactory(new org.apache.http.conn.ssl.SSLSocketFactory(client.sslContext())))
                .httpClient(HttpClientConfig.httpClientConfig()
                        .setParam("http.socket.timeout", (int) ServerProcess.PATIENCE.toMillis()));
    }

    public Response get(String path) {
        return send("GET", path, "");
    }

    public JsonNode json(String path) {
        Response response = get(path);
        assertThat(response.statusCode()).as(response.asString()).isEqualTo(200);
        return parse(response);
    }

    public static JsonNode parse(Response response) {
        try {
            return new ObjectMapper().readTree(response.asByteArray());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String newSession() {
        Response response = send("POST", "/mcp", Wire.initialize("2025-11-25"));
        assertThat(response.header(SESSION)).as(response.asString()).isNotNull();
        return response.header(SESSION);
    }

    /** Returns once the response has begun. */
    public Transcript stream(String method, String path, String body, String... headers) {
        return new Transcript(open(method, path, body, headers).body());
    }

    /** By Java's client, which sends a path with {@code ..} as it is and shows the TLS session. */
    public HttpResponse<InputStream> open(String method, String path, String body, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(server.resolve(path))
                .timeout(ServerProcess.PATIENCE)
                .header("Accept", ACCEPTED)
                .header("Content-Type", "application/json")
                .method(
                        method,
                        body.isEmpty()
                                ? HttpRequest.BodyPublishers.noBody()
                                : HttpRequest.BodyPublishers.ofString(body));
        if (token != null) {
            request.header("Authorization", "Bearer " + token);
        }
        if (headers.length > 0) {
            request.headers(headers);
        }
        try {
            return client.send(request.build(), BodyHandlers.ofInputStream());
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(method + " " + path + " failed", e);
        }
    }
}
