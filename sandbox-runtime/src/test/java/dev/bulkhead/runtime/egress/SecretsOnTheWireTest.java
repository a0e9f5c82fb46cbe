package dev.bulkhead.runtime.egress;

import static dev.bulkhead.runtime.egress.EgressFixture.TOKEN;
import static dev.bulkhead.runtime.egress.EgressFixture.receive;
import static dev.bulkhead.runtime.egress.EgressFixture.request;
import static dev.bulkhead.runtime.egress.EgressFixture.send;
import static dev.bulkhead.runtime.egress.EgressFixture.talk;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPOutputStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class SecretsOnTheWireTest {
    private static final String POLICY = """
            network: {extra-ca: ca.pem, hosts: {api.test: 127.0.0.1, other.test: 127.0.0.1, open.test: 127.0.0.1}}
            secrets:
              KEY: {from-env: T, hosts: ["api.test:*", "127.0.0.1:*"], query: [key]}
              OTHER: {from-command: "echo other-value", hosts: ["other.test:*"], headers: [X-Other]}
              UNSET: {from-env: NOT_SET, hosts: ["api.test:*"]}
              UNLISTED: {from-command: "echo unlisted-value", hosts: ["api.test:*"]}
            tools: {execute: {secrets: [KEY, OTHER, UNSET], egress: {allow: ["*.test:*", "127.0.0.1:*"]}}}
            """;
    private static final String PLACEHOLDER = "bulkhead-KEY-placeholder";
    private static final String MASK = "*".repeat(TOKEN.length());
    private static final SSLContext API = EgressFixture.COMPANY.serverContext("api.test");

    @TempDir
    Path folder;

    private EgressFixture bench;
    private WebFixture web;

    @BeforeEach
    void start() throws IOException {
        bench = new EgressFixture(folder, POLICY);
        web = WebFixture.https(EgressFixture.COMPANY, "api.test", "other.test", "open.test", "127.0.0.1");
    }

    @AfterEach
    void stop() throws IOException {
        bench.close();
        web.close();
    }

    private String curl(String host, String arguments, String path) throws Exception {
        return bench.shell(host, web.port(), "$CURL " + arguments + " \"https://" + host + ":$PORT" + path + "\"");
    }

    private static TcpFixture answering(TcpFixture.Script script) throws IOException {
        return TcpFixture.tls(API, socket -> {
            TcpFixture.readHead(socket.getInputStream());
            script.run(socket);
        });
    }

    @Test
    void theGuestHoldsPlaceholdersUnlessTheSecretSaysOtherwise() throws IOException {
        assertThat(bench.network.guestSetup().environment())
                .containsOnlyKeys("KEY", "OTHER", "UNSET")
                .containsEntry("KEY", PLACEHOLDER);
        Files.writeString(folder.resolve("id"), "line 1\nline 2\n");
        try (EgressFixture direct = new EgressFixture(folder, """
                secrets: {A: {from-env: T, inject: env}, B: {from-file: id, inject: file}}
                tools: {execute: {secrets: [A, B]}}
                """)) {
            GuestSetup setup = direct.network.guestSetup();
            assertThat(setup.environment()).isEqualTo(Map.of("A", TOKEN, "B", "/run/bulkhead/secrets/B"));
            assertThat(setup.files().get(GuestPath.parse("/run/bulkhead/secrets/B")))
                    .asString()
                    .isEqualTo("line 1\nline 2\n");
            assertThat(setup.caCertificatePem()).isEmpty();
            assertThat(setup.toString()).doesNotContain(TOKEN);
            assertThat(direct.egress
                            .open(direct.policy.tool(ToolName.READ_FILE), Map.of())
                            .guestSetup()
                            .environment())
                    .isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"api.test", "127.0.0.1"})
    void theValueGoesIntoItsHeadersAndParametersOnlyAndNeverComesBack(String host) throws Exception {
        String reply = curl(
                host, "-i -H \"Authorization: Bearer $KEY\" -H \"User-Agent: $KEY\" -d $KEY", "/echo?key=$KEY&q=$KEY");
        assertThat(web.last().header("Authorization")).isEqualTo("Bearer " + TOKEN);
        assertThat(web.last().target()).isEqualTo("/echo?key=" + URLEncoder.encode(TOKEN, UTF_8) + "&q=" + PLACEHOLDER);
        assertThat(List.of(web.last().header("User-Agent"), web.last().body())).containsOnly(PLACEHOLDER);
        assertThat(reply).contains("X-echo: Bearer " + MASK, "key=" + MASK).doesNotContain("hunter2", "[exit");
        assertThat(bench.denials()).contains("secrets.KEY.headers does not list", "secrets.KEY.query does not list");
    }

    @Test
    void basicAuthGetsTheValueAtItsHostAndNoOther() throws Exception {
        String real = Base64.getEncoder().encodeToString(("u:" + TOKEN).getBytes(UTF_8));
        assertThat(curl("api.test", "-i -u \"u:$KEY\"", "/echo"))
                .contains("Basic dTp***")
                .doesNotContain(real.substring(4, 12));
        assertThat(web.last().header("Authorization")).isEqualTo("Basic " + real);
        for (String host : List.of("other.test", "open.test")) {
            curl(host, "-u \"u:$KEY\" -H \"X-Other: $OTHER\"", "/");
            assertThat(Base64.getDecoder()
                            .decode(web.last().header("Authorization").substring(6)))
                    .asString()
                    .isEqualTo("u:" + PLACEHOLDER);
            assertThat(web.last().header("X-Other"))
                    .isEqualTo(host.equals("other.test") ? "other-value" : "bulkhead-OTHER-placeholder");
        }
        assertThat(bench.denials()).contains("secrets.KEY.hosts does not list");
    }

    @Test
    void aSecretThatTheToolDoesNotListIsNeverPutIn() throws Exception {
        curl("api.test", "-H 'Authorization: bulkhead-UNLISTED-placeholder'", "/");
        assertThat(web.last().header("Authorization")).isEqualTo("bulkhead-UNLISTED-placeholder");
    }

    @Test
    void aSecretWithNoValueFailsItsRequestWithTheMend() throws Exception {
        assertThat(curl("api.test", "-i -H \"Authorization: $UNSET\"", "/")).contains("502", "NOT_SET is not set");
        assertThat(web.received()).isEmpty();
    }

    @Test
    void theValueTravelsOnlyOverTlsThatTheHostVerified() throws Exception {
        try (WebFixture plain = WebFixture.http();
                WebFixture stranger = WebFixture.https(new TestCa(), "api.test");
                WebFixture misnamed = WebFixture.https(EgressFixture.COMPANY, "other.test")) {
            bench.shell("api.test", plain.port(), "$CURL -H \"Authorization: $KEY\" http://api.test:$PORT/");
            assertThat(plain.last().header("Authorization")).isEqualTo(PLACEHOLDER);
            assertThat(bench.denials()).contains("only over HTTPS");
            for (WebFixture impostor : List.of(stranger, misnamed)) {
                assertThat(bench.shell(
                                "api.test",
                                impostor.port(),
                                "$CURL -k -H \"Authorization: $KEY\" https://api.test:$PORT/"))
                        .contains("[exit");
                assertThat(bench.denials()).contains("its certificate did not pass the host's check");
                assertThat(impostor.received()).isEmpty();
            }
        }
    }

    @Test
    void tlsIsEndedOnlyForASecretsHosts() throws IOException {
        for (String host : List.of("api.test", "open.test")) {
            try (SSLSocket socket = bench.connectTls(host, web.port(), host)) {
                X509Certificate certificate =
                        (X509Certificate) socket.getSession().getPeerCertificates()[0];
                assertThat(certificate.getIssuerX500Principal().getName())
                        .contains(host.equals("api.test") ? "Bulkhead" : "Test CA");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"TLSv1_2", "TLSv1_3"})
    void pythonAcceptsTheCertificateInStrictMode(String version) throws Exception {
        Files.writeString(folder.resolve("client.py"), """
                import http.client, os, socket, ssl
                context = ssl.create_default_context()
                context.verify_flags |= ssl.VERIFY_X509_STRICT
                context.maximum_version = ssl.TLSVersion.%s
                client = http.client.HTTPConnection("api.test", int(os.environ["PORT"]))
                raw = socket.create_connection(("127.0.0.1", int(os.environ["ENTRANCE"])))
                client.sock = context.wrap_socket(raw, server_hostname="api.test")
                for _ in range(2):
                    client.request("GET", "/", headers={"X-API-Key": os.environ["KEY"]})
                    print(client.getresponse().read().decode(), end="")
                """.formatted(version));
        assertThat(bench.shell("api.test", web.port(), "python3 client.py")).isEqualTo("hello\nhello\n");
        assertThat(web.last().header("X-API-Key")).isEqualTo(TOKEN);
    }

    @Test
    void nodeFetchGetsACompressedReplyWithoutTheValue() throws Exception {
        Files.writeString(folder.resolve("client.js"), """
                const tls = require('tls'), connect = tls.connect;
                tls.connect = options => connect({...options, host: '127.0.0.1', port: +process.env.ENTRANCE});
                fetch(`https://api.test:${process.env.PORT}/echo-gzip`, {headers: {authorization: process.env.KEY}})
                  .then(reply => reply.text()).then(console.log);
                """);
        assertThat(bench.shell("api.test", web.port(), "node client.js"))
                .contains("[" + MASK + "]")
                .doesNotContain("hunter2");
        assertThat(web.last().header("Authorization")).isEqualTo(TOKEN);
    }

    @Test
    void theServerIsAskedOnlyForWhatCanBeSearched() throws Exception {
        curl("api.test", "-r 0-3 -H 'Accept-Encoding: br, zstd'", "/");
        assertThat(web.last().header("Range")).isEmpty();
        assertThat(web.last().header("Accept-Encoding")).isEqualTo("identity");
        curl("open.test", "-r 0-3", "/");
        assertThat(web.last().header("Range")).isEqualTo("bytes=0-3");
    }

    @ParameterizedTest
    @CsvSource({
        "200 OK, X: y, 200 OK",
        "200 OK, Content-Encoding: br, encoded as 'br'",
        "200 OK, Transfer-Encoding: gzip, encoded as 'gzip'",
        "206 Part, X: y, part of a body"
    })
    void aReplyThatCannotBeSearchedIsWithheld(String status, String header, String outcome) throws IOException {
        try (TcpFixture server =
                answering(socket -> send(socket, "HTTP/1.1 " + status + "\r\n" + header + "\r\n\r\nopaque"))) {
            String reply = talk(bench.connectTls("api.test", server.port(), "api.test"), request("GET /", "api.test"));
            assertThat(reply).contains(outcome);
            assertThat(reply.contains("opaque")).isEqualTo(outcome.equals("200 OK"));
        }
    }

    @Test
    void theValueIsTakenOutOfStatusChunksAndTrailers() throws Exception {
        String chunks = TOKEN.chars().mapToObj(c -> "1\r\n" + (char) c + "\r\n").collect(Collectors.joining());
        try (TcpFixture server = answering(socket -> send(
                socket,
                "HTTP/1.1 401 " + TOKEN + "\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks + "0\r\nX-End: " + TOKEN
                        + "\r\n\r\n"))) {
            assertThat(bench.shell("api.test", server.port(), "$CURL -i https://api.test:$PORT/"))
                    .contains("401 " + MASK, "\r\n\r\n" + MASK, "X-End: " + MASK);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"identity", "gzip", "deflate"})
    void aStreamKeepsStreamingAndASplitValueIsCaught(String coding) throws Exception {
        CountDownLatch firstSeen = new CountDownLatch(1);
        try (TcpFixture server = answering(socket -> {
                    send(socket, "HTTP/1.0 200 OK\r\nContent-Encoding: " + coding + "\r\n\r\n");
                    OutputStream out =
                            switch (coding) {
                                case "gzip" -> new GZIPOutputStream(socket.getOutputStream(), true);
                                case "deflate" -> new DeflaterOutputStream(socket.getOutputStream(), true);
                                default -> socket.getOutputStream();
                            };
                    out.write(("data: d\n\n" + TOKEN.substring(0, 9)).getBytes(UTF_8));
                    out.flush();
                    firstSeen.await();
                    out.write((TOKEN.substring(9) + " t").getBytes(UTF_8));
                    out.close();
                });
                Socket socket = bench.connectTls("api.test", server.port(), "api.test")) {
            send(socket, request("GET /", "api.test"));
            TcpFixture.readHead(socket.getInputStream());
            assertThat(receive(socket, 9)).isEqualTo("data: d\n\n");
            firstSeen.countDown();
            assertThat(receive(socket, 100)).isEqualTo(MASK + " t");
        }
    }

    @Test
    void aLongStreamMovesOnlyAsFastAsTheGuestReads() throws Exception {
        int total = 64 << 20;
        AtomicLong read = new AtomicLong();
        AtomicLong widestLead = new AtomicLong();
        try (TcpFixture server = answering(socket -> {
                    send(socket, "HTTP/1.1 200 OK\r\nContent-Length: " + total + "\r\n\r\n");
                    for (int sent = 0; sent < total; sent += 1 << 16) {
                        socket.getOutputStream().write(new byte[1 << 16]);
                        widestLead.accumulateAndGet(sent - read.get(), Math::max);
                    }
                    // The kernel may reset a closed socket that still holds data for a slow reader.
                    socket.getInputStream().transferTo(OutputStream.nullOutputStream());
                });
                Socket socket = bench.connectTls("api.test", server.port(), "api.test")) {
            send(socket, request("GET /", "api.test"));
            TcpFixture.readHead(socket.getInputStream());
            byte[] small = new byte[64];
            for (int count = 0; count >= 0 && read.addAndGet(count) < total; ) {
                count = socket.getInputStream().read(small);
            }
            assertThat(read).hasValue(total);
            assertThat(widestLead).as("bytes in the kernel's socket buffers").hasValueLessThan(total * 3L / 4);
        }
    }

    @Test
    void theValueIsTakenOutOfAFragmentedWebSocketMessage() throws IOException {
        String frames = "\1\5" + TOKEN.substring(0, 5) + "\200" + (char) (TOKEN.length() - 5) + TOKEN.substring(5);
        try (TcpFixture server = answering(socket -> {
                    send(
                            socket,
                            "HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n" + frames);
                    send(socket, receive(socket, 3));
                });
                Socket socket = bench.connectTls("api.test", server.port(), "api.test")) {
            send(socket, request("GET /", "api.test", "Connection: Upgrade", "Upgrade: websocket"));
            TcpFixture.readHead(socket.getInputStream());
            assertThat(receive(socket, 2 + TOKEN.length())).isEqualTo("\201" + (char) TOKEN.length() + MASK);
            assertThat(talk(socket, "\301\1x")).doesNotContain("\301");
            assertThat(bench.denials()).contains("malformed, compressed or over 4MiB");
        }
    }
}
