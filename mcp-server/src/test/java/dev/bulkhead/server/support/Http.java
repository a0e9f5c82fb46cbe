package dev.bulkhead.server.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Plain requests by Java's client, with bodies of bytes. */
public final class Http {
    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private Http() {}

    /** Headers are names and values in turn. */
    public static <T> HttpResponse<T> send(
            String method,
            String url,
            HttpRequest.BodyPublisher body,
            HttpResponse.BodyHandler<T> handler,
            String... headers)
            throws IOException, InterruptedException {
        HttpRequest.Builder request =
                HttpRequest.newBuilder(URI.create(url)).method(method, body).timeout(ServerProcess.PATIENCE);
        return CLIENT.send((headers.length == 0 ? request : request.headers(headers)).build(), handler);
    }

    public static HttpResponse<String> send(String method, String url, String body, String... headers)
            throws IOException, InterruptedException {
        return send(
                method, url, HttpRequest.BodyPublishers.ofString(body), HttpResponse.BodyHandlers.ofString(), headers);
    }

    /** The whole answer as text. It names the host only in a header, so a name that this machine cannot resolve will do. */
    public static String onLoopback(URI url, String method, String body, String... headerLines) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), url.getPort())) {
            socket.setSoTimeout((int) ServerProcess.PATIENCE.toMillis());
            String target = url.getRawPath() + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery());
            socket.getOutputStream()
                    .write((method + " " + target + " HTTP/1.1\r\nHost: " + url.getAuthority()
                                    + "\r\nConnection: close\r\nContent-Length: " + body.length() + "\r\n"
                                    + Stream.of(headerLines)
                                            .map(line -> line + "\r\n")
                                            .collect(Collectors.joining()) + "\r\n" + body)
                            .getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }
}
