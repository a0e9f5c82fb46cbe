package dev.bulkhead.server.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;

/** Plain HTTP requests to a server, with one credential or, if that is null, none. */
public record Web(HttpClient client, URI server, String token) {
    public static final String SESSION = "Mcp-Session-Id";

    public Web as(String other) {
        return new Web(client, server, other);
    }

    /** Headers are names and values in turn. An empty body is left out. */
    public HttpResponse<String> send(String method, String path, String body, String... headers) {
        return send(method, path, body, BodyHandlers.ofString(), headers);
    }

    public HttpResponse<String> get(String path) {
        return send("GET", path, "");
    }

    public JsonNode json(String path) {
        HttpResponse<String> response = get(path);
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return parse(response);
    }

    public static JsonNode parse(HttpResponse<String> response) {
        try {
            return new ObjectMapper().readTree(response.body());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns once the response has begun. */
    public Transcript stream(String method, String path, String body, String... headers) {
        return new Transcript(
                send(method, path, body, BodyHandlers.ofInputStream(), headers).body());
    }

    public String newSession() {
        return send("POST", "/mcp", Wire.initialize("2025-11-25"))
                .headers()
                .firstValue(SESSION)
                .orElseThrow();
    }

    private <T> HttpResponse<T> send(
            String method, String path, String body, HttpResponse.BodyHandler<T> reader, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(server.resolve(path))
                .timeout(ServerProcess.PATIENCE)
                .header("Accept", "application/json, text/event-stream")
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
            return client.send(request.build(), reader);
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(method + " " + path + " failed", e);
        }
    }
}
