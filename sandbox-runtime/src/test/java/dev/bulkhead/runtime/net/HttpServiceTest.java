package dev.bulkhead.runtime.net;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.fixtures.SocketConnection;
import dev.bulkhead.runtime.fixtures.TcpFixture;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class HttpServiceTest {
    private static void handle(HttpExchange exchange) throws IOException {
        switch (exchange.target()) {
            case "/echo" ->
                exchange.respond(200, "text/plain", exchange.requestBody().readAllBytes());
            case "/short" -> exchange.respond(200, Map.of(), 10).write('x');
            default -> {
                try (OutputStream body = exchange.respond(200, Map.of(), HttpExchange.UNKNOWN_LENGTH)) {
                    body.write("part".getBytes(UTF_8));
                    if (exchange.target().equals("/fail")) {
                        throw new IOException("upstream failed");
                    }
                }
            }
        }
    }

    private static String talk(String requests) throws IOException {
        try (TcpFixture server = TcpFixture.plain(
                        socket -> new HttpService(HttpServiceTest::handle).accept(SocketConnection.of(socket)));
                Socket socket = new Socket(InetAddress.getLoopbackAddress(), server.port())) {
            socket.getOutputStream().write(requests.getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }

    @Test
    void oneConnectionCarriesRequestsOfEveryFraming() throws IOException {
        assertThat(talk("HEAD /stream HTTP/1.1\r\n\r\n"
                        + "POST /stream HTTP/1.1\r\nContent-Length: 6\r\n\r\nunread"
                        + "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"
                        + "GET /stream HTTP/1.0\r\n\r\n"))
                .isEqualTo("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
                        + "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n4\r\npart\r\n0\r\n\r\n"
                        + "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\ncontent-length: 2\r\n\r\nab"
                        + "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\npart");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/fail", "/short"})
    void aResponseThatIsNotWholeEndsInAReset(String target) {
        assertThatThrownBy(() -> talk("GET " + target + " HTTP/1.1\r\n\r\n")).hasMessageContaining("reset");
    }

    @Test
    void aMalformedRequestGets400() throws IOException {
        assertThat(talk("nonsense\r\n\r\n")).startsWith("HTTP/1.1 400").contains("malformed");
    }
}
