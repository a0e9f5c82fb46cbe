package dev.bulkhead.runtime.egress;

import static dev.bulkhead.runtime.egress.EgressFixture.receive;
import static dev.bulkhead.runtime.egress.EgressFixture.request;
import static dev.bulkhead.runtime.egress.EgressFixture.send;
import static dev.bulkhead.runtime.egress.EgressFixture.talk;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.runtime.fixtures.WebFixture;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(120)
class HttpRelayTest {
    private static final String OPEN = "{allow: ['api.test:*', 'other.test:*']}";
    private static final String READ_ONLY = "{allow: [{host: 'api.test:*', methods: [GET, HEAD], paths: ['/pub/**']}]}";
    private static final String UPGRADE =
            request("GET /pub/ws", "api.test", "Connection: Upgrade", "Upgrade: websocket");

    @TempDir
    Path folder;

    static Stream<Arguments> refusedRequests() {
        return Stream.of(
                Arguments.of(request("GET /", "other.test"), "the Host header is 'other.test'"),
                Arguments.of(request("GET /", "api.test:1"), "the Host header is 'api.test:1'"),
                Arguments.of(request("GET /", "api.test@other.test"), "the Host header is"),
                Arguments.of("\r\nget\t/\tHTTP/1.1\nhost: other.test\n\n", "Blocked api.test"),
                Arguments.of(request("GET /", "api.test", "Host: other.test"), "exactly one Host"),
                Arguments.of("GET / HTTP/1.1\r\n\r\n", "exactly one Host"),
                Arguments.of(request("GET http://other.test/", "api.test"), "URL is 'other.test'"),
                Arguments.of(request("GET @other.test/", "api.test"), "is not a path"),
                Arguments.of(request("CONNECT other.test:443", "api.test"), "CONNECT would open a tunnel"),
                Arguments.of("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "only HTTP/1.1"),
                Arguments.of(
                        request("POST /", "api.test", "Transfer-Encoding: gzip, chunked"), "either Content-Length or"),
                Arguments.of(request("POST /", "api.test", "Content-Length: 1", "Content-Length: 2"), "malformed"),
                Arguments.of(request("GET /", "api.test", "Host : other.test"), "Blocked api.test"),
                Arguments.of(request("GET /", "api.test", "X: " + "x".repeat(66_000)), "over 64KiB"));
    }

    @ParameterizedTest
    @MethodSource("refusedRequests")
    void everyRequestOnAConnectionMustNameTheHost(String refused, String reason) throws IOException {
        try (WebFixture web = WebFixture.http();
                EgressFixture bench = EgressFixture.withEgress(folder, OPEN)) {
            assertThat(talk(bench.connect("api.test", web.port()), refused)).startsWith("HTTP/1.1 403");
            assertThat(bench.denials()).contains(reason);
            assertThat(talk(bench.connect("api.test", web.port()), request("GET /first", "API.test") + refused))
                    .containsSubsequence("HTTP/1.1 200", "hello", "HTTP/1.1 403", reason);
            assertThat(web.received()).extracting(WebFixture.Received::target).containsExactly("/first");
        }
    }

    @Test
    void pipelinedRequestsOfEveryFramingArriveInOrder() throws IOException {
        try (WebFixture web = WebFixture.http();
                EgressFixture bench = EgressFixture.withEgress(folder, OPEN)) {
            String reply = talk(
                    bench.connect("api.test", web.port()),
                    request("HEAD /a", "api.test")
                            + request("POST /b", "api.test", "Transfer-Encoding: chunked")
                            + "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
                            + request("PUT http://api.test/c?\u00c3\u00a9", "api.test", "Content-Length: 2") + "de"
                            + "GET /d HTTP/1.0\r\n\r\n");
            assertThat(reply.split("HTTP/1.1 200", -1)).hasSize(5);
            assertThat(web.received())
                    .extracting(it -> it.target() + " " + it.body())
                    .containsExactly("/a ", "/b abc", "/c?%C3%A9 de", "/d ");
        }
    }

    @ParameterizedTest
    @CsvSource({"api.test, 200", "other.test, 403"})
    void aRequestLineSentInPiecesIsStillChecked(String host, int status) throws Exception {
        CountDownLatch begun = new CountDownLatch(1);
        try (TcpFixture server = TcpFixture.plain(socket -> {
                    String start = receive(socket, 8);
                    begun.countDown();
                    String head = start + TcpFixture.readHead(socket.getInputStream());
                    send(socket, "HTTP/1.0 200 OK\r\n\r\n" + head);
                });
                EgressFixture bench = EgressFixture.withEgress(folder, OPEN)) {
            Socket socket = bench.connect("api.test", server.port());
            String request = request("GET /", host);
            send(socket, request.substring(0, 8));
            begun.await();
            assertThat(talk(socket, request.substring(8)))
                    .contains(" " + status + " ")
                    .endsWith(status == 200 ? "\n" + request : "connected to.\n");
        }
    }

    @Test
    void aLargeUploadWithExpectContinueArrivesWhole() throws Exception {
        byte[] data = new byte[8 << 20];
        new Random(1).nextBytes(data);
        Files.write(folder.resolve("data"), data);
        try (WebFixture web = WebFixture.https(EgressFixture.COMPANY, "api.test");
                EgressFixture bench =
                        EgressFixture.withEgress(folder, "{allow: [{host: 'api.test:*', methods: [PUT]}]}")) {
            assertThat(bench.shell("api.test", web.port(), "$CURL -i -T data https://api.test:$PORT/up"))
                    .contains("100 Continue")
                    .endsWith("hello\n");
            assertThat(Arrays.equals(web.last().body().getBytes(ISO_8859_1), data))
                    .isTrue();
        }
    }

    @Test
    void methodAndPathRulesHoldInsideTls() throws Exception {
        try (WebFixture web = WebFixture.https(EgressFixture.COMPANY, "api.test");
                EgressFixture bench = EgressFixture.withEgress(folder, READ_ONLY)) {
            String url = " https://api.test:$PORT";
            assertThat(bench.shell("api.test", web.port(), "$CURL -H 'X-Original-URL: /admin'" + url + "/pub/a"))
                    .isEqualTo("hello\n");
            assertThat(web.last().header("X-Original-URL")).isEmpty();
            Map.of(
                            "-d x" + url + "/pub/a",
                            "'POST /pub/a'",
                            url + "/admin",
                            "'GET /admin'",
                            "--path-as-is" + url + "/pub/../admin",
                            "the path has '..'",
                            "-H 'X-HTTP-Method-Override: DELETE'" + url + "/pub/a",
                            "'DELETE /pub/a'",
                            "-H 'Upgrade: websocket'" + url + "/pub/a",
                            "needs POST too",
                            "-H 'Host: other.test'" + url + "/pub/a",
                            "the Host header is 'other.test'")
                    .forEach((arguments, reason) -> {
                        assertThat(curl(bench, web, arguments)).contains("403 Forbidden", reason);
                        assertThat(bench.denials()).contains("Blocked api.test:" + web.port(), reason);
                    });
            assertThat(web.received()).hasSize(1);
        }
    }

    private static String curl(EgressFixture bench, WebFixture web, String arguments) {
        try {
            return bench.shell("api.test", web.port(), "$CURL -i " + arguments);
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    @Test
    void requestRulesCannotBeLeftByAnotherProtocol() throws IOException {
        try (TcpFixture server = TcpFixture.echo("");
                EgressFixture bench = EgressFixture.withEgress(folder, READ_ONLY)) {
            assertThat(talk(bench.connect("api.test", server.port()), "DELETE /x\r\n"))
                    .isEqualTo("[SocketException]");
            assertThat(bench.denials()).contains("only HTTP and HTTPS may pass");
        }
    }

    @Test
    void anUpgradeIsOnlyToWebSocketAndOnlyOnceTheServerAgrees() throws IOException {
        try (TcpFixture server = TcpFixture.plain(socket -> {
                    TcpFixture.readHead(socket.getInputStream());
                    send(socket, "HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\nearly");
                    socket.getInputStream().transferTo(socket.getOutputStream());
                });
                WebFixture web = WebFixture.http();
                EgressFixture bench = EgressFixture.withEgress(folder, OPEN);
                Socket socket = bench.connect("api.test", server.port())) {
            send(socket, UPGRADE);
            assertThat(TcpFixture.readHead(socket.getInputStream())).startsWith("HTTP/1.1 101");
            send(socket, "\0frames");
            assertThat(receive(socket, 12)).isEqualTo("early\0frames");

            assertThat(talk(bench.connect("api.test", web.port()), UPGRADE + request("GET /", "other.test")))
                    .containsSubsequence("200", "403");
            talk(
                    bench.connect("api.test", web.port()),
                    request("GET /", "api.test", "Connection: close", "Upgrade: h2c"));
            assertThat(web.last().header("Upgrade")).isEmpty();
            assertThat(talk(bench.connect("api.test", server.port()), request("GET /", "api.test")))
                    .contains("502", "switched to a protocol");
        }
    }

    @Test
    void aBodyCutShortEndsInAResetAndAWholeOneDoesNot() throws Exception {
        try (TcpFixture server = TcpFixture.plain(socket -> {
                    boolean whole = TcpFixture.readHead(socket.getInputStream()).contains("/whole");
                    send(
                            socket,
                            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n"
                                    + (whole ? "0\r\nX-Sum: 1\r\n\r\n" : ""));
                });
                EgressFixture bench = EgressFixture.withEgress(folder, OPEN)) {
            assertThat(talk(bench.connect("api.test", server.port()), request("GET /whole", "api.test")))
                    .endsWith("ab\r\n0\r\nX-Sum: 1\r\n\r\n");
            assertThat(talk(bench.connect("api.test", server.port()), request("GET /cut", "api.test")))
                    .endsWith("[SocketException]");
        }
    }
}
