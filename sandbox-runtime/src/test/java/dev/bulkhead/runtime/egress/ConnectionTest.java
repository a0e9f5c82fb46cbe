package dev.bulkhead.runtime.egress;

import static dev.bulkhead.runtime.egress.EgressFixture.receive;
import static dev.bulkhead.runtime.egress.EgressFixture.request;
import static dev.bulkhead.runtime.egress.EgressFixture.send;
import static dev.bulkhead.runtime.egress.EgressFixture.talk;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.ProxyFixture;
import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.runtime.fixtures.WebFixture;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class ConnectionTest {
    private static final String RESET = "[SocketException]";

    @TempDir
    Path folder;

    @Test
    void aServerMaySpeakFirstAndAHalfCloseIsPassedOn() throws IOException {
        try (TcpFixture server = TcpFixture.echo("220 ready\r\n");
                EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['api.test:*']}");
                Socket socket = bench.connect("api.test", server.port())) {
            assertThat(receive(socket, 11)).isEqualTo("220 ready\r\n");
            send(socket, "EHLO me\r\n");
            socket.shutdownOutput();
            assertThat(receive(socket, 100)).isEqualTo("EHLO me\r\n");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ping", "GET key\r\n", "\0\0\0\10\4\322\26/", "\26\0\0\0", "*1\r\n$4\r\nPING\r\n"})
    void otherProtocolsPassUnchangedWithoutWaitingForMore(String text) throws IOException {
        try (TcpFixture server = TcpFixture.echo("");
                EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['api.test:*']}");
                Socket socket = bench.connect("api.test", server.port())) {
            for (int i = 0; i < 3; i++) {
                send(socket, text);
                assertThat(receive(socket, text.length())).isEqualTo(text);
            }
        }
    }

    @Test
    void anUnlistedPortOrAddressIsResetAndNeverDialled() throws IOException {
        try (TcpFixture server = TcpFixture.plain(socket -> send(socket, "hi"));
                TcpFixture unlisted = TcpFixture.echo("hi");
                EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['api.test:" + server.port() + "']}")) {
            assertThat(talk(bench.connect("api.test", server.port()), "")).isEqualTo("hi");
            assertThat(talk(bench.connect("api.test", unlisted.port()), "")).isEqualTo(RESET);
            assertThat(bench.denials())
                    .contains(
                            "Blocked api.test:" + unlisted.port(),
                            "\"api.test:" + unlisted.port() + "\" to tools.execute.egress.allow");
            assertThat(talk(bench.connect("127.0.0.1", unlisted.port()), "")).isEqualTo(RESET);
            assertThat(bench.denials()).contains("Blocked 127.0.0.1:" + unlisted.port());
            assertThat(unlisted.connections()).isZero();
        }
    }

    @Test
    void aNameThatResolvesToLoopbackNeedsAnAddressRuleAndIsResolvedOnce() throws IOException {
        try (TcpFixture named = TcpFixture.plain(socket -> send(socket, "hi"));
                TcpFixture unnamed = TcpFixture.echo("hi");
                EgressFixture bench = EgressFixture.withEgress(
                        folder, "{allow: ['dns.test:*', '127.0.0.0/8:" + named.port() + "']}")) {
            bench.zone.put("dns.test", List.of(InetAddress.getLoopbackAddress()));
            assertThat(talk(bench.connect("dns.test", named.port()), "")).isEqualTo("hi");
            assertThat(bench.resolved).containsExactly("dns.test");
            assertThat(talk(bench.connect("127.0.0.1", named.port()), "")).isEqualTo("hi");
            assertThat(talk(bench.connect("dns.test", unnamed.port()), "")).isEqualTo(RESET);
            assertThat(bench.denials()).contains("127.0.0.1 is a loopback address", "network.hosts");
            assertThat(unnamed.connections()).isZero();
        }
    }

    @Test
    void anAllowedNameWithNoAddressIsToldApartFromADenial() throws IOException {
        try (EgressFixture bench = EgressFixture.withEgress(folder, "{allow: [gone.test]}")) {
            assertThat(talk(bench.connect("gone.test", 443), "")).isEqualTo(RESET);
            assertThat(bench.denials())
                    .isEqualTo(
                            "Could not reach gone.test:443: the policy allows it, but the host cannot resolve the name.");
        }
    }

    @Test
    void aHostServiceIsServedOnPort80WithNoAllowList() throws IOException {
        try (EgressFixture bench = EgressFixture.withEgress(folder, "{}")) {
            String get = request("GET /", "cache.bulkhead.internal", "Connection: close");
            assertThat(talk(bench.connect("cache.bulkhead.internal", 80), get)).endsWith("cached");
            assertThat(talk(bench.connect("cache.bulkhead.internal", 81), get)).isEqualTo(RESET);
            assertThat(bench.denials()).contains("Bulkhead's own");
        }
    }

    @Test
    void tlsPassesThroughUntouchedIfItNamesTheHost() throws Exception {
        try (WebFixture web = WebFixture.https(EgressFixture.COMPANY, "api.test", "other.test");
                EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['api.test:*', 'other.test:*']}")) {
            assertThat(bench.network.guestSetup().caCertificatePem()).contains(EgressFixture.COMPANY.pem());
            assertThat(bench.shell("api.test", web.port(), "$CURL https://api.test:$PORT/"))
                    .isEqualTo("hello\n");
            assertThat(bench.shell("api.test", web.port(), "$CURL https://other.test:$PORT/"))
                    .contains("[exit 35]");
            assertThat(bench.denials()).contains("(SNI) is 'other.test'");
            assertThat(bench.shell("api.test", web.port(), "$CURL -k https://127.0.0.1:$PORT/"))
                    .contains("[exit 35]");
            assertThat(bench.denials()).contains("names none");
            assertThat(web.received()).hasSize(1);
        }
    }

    @Test
    void anAllowedAddressCannotBeUsedToReachAnUnlistedName() throws Exception {
        try (WebFixture web = WebFixture.https(EgressFixture.COMPANY, "api.test", "other.test", "127.0.0.1");
                EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['127.0.0.1:*', 'api.test:*']}")) {
            assertThat(bench.shell("127.0.0.1", web.port(), "$CURL https://127.0.0.1:$PORT/ https://api.test:$PORT/"))
                    .isEqualTo("hello\nhello\n");
            assertThat(bench.shell("127.0.0.1", web.port(), "$CURL https://other.test:$PORT/"))
                    .contains("[exit 35]");
            assertThat(bench.denials()).contains("(SNI) is 'other.test'");
        }
    }

    @Test
    void connectionsBeyondTheCapAreRefusedAndClosingEndsTheRest() throws IOException {
        try (TcpFixture server = TcpFixture.echo("hi");
                EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['api.test:*'], max-connections: 1}");
                Socket first = bench.connect("api.test", server.port())) {
            assertThat(receive(first, 2)).isEqualTo("hi");
            assertThat(talk(bench.connect("api.test", server.port()), "")).isEqualTo(RESET);
            assertThat(bench.denials()).contains("tools.execute.egress.max-connections");
            bench.network.close();
            assertThat(talk(first, "")).isEqualTo(RESET);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"max-upload", "max-download"})
    void bytesAreCappedAcrossConnections(String key) throws IOException {
        try (TcpFixture server = TcpFixture.echo("");
                EgressFixture bench = EgressFixture.withEgress(folder, "{allow: ['api.test:*'], " + key + ": 1KiB}");
                Socket first = bench.connect("api.test", server.port())) {
            send(first, "\1".repeat(1024));
            assertThat(receive(first, 1024)).hasSize(1024);
            assertThat(talk(bench.connect("api.test", server.port()), "\1")).isEqualTo(RESET);
            assertThat(bench.denials()).contains("tools.execute.egress." + key + " of 1KiB");
        }
    }

    @Test
    void aCompanyProxyCarriesAllowedHostsOnly() throws Exception {
        try (WebFixture web = WebFixture.https(EgressFixture.COMPANY, "out.test", "keyed.test");
                TcpFixture mail = TcpFixture.plain(socket -> send(socket, "220"));
                ProxyFixture proxy = new ProxyFixture(
                        Map.of(
                                "out.test:443",
                                web.port(),
                                "keyed.test:443",
                                web.port(),
                                "out.test:25",
                                mail.port(),
                                "out.test:26",
                                mail.port()),
                        "me:pw");
                EgressFixture bench = new EgressFixture(folder, """
                        network:
                          extra-ca: ca.pem
                          proxy: {url: "http://127.0.0.1:%d", credentials: PROXY, bypass: [near.test]}
                        secrets:
                          PROXY: {from-command: "echo me:pw"}
                          KEY: {from-env: T, hosts: [keyed.test]}
                        tools: {execute: {secrets: [KEY], egress: {allow: ["*.test", "out.test:25"]}}}
                        """.formatted(proxy.port()))) {
            assertThat(bench.shell("out.test", 443, "$CURL https://out.test/")).isEqualTo("hello\n");
            assertThat(bench.shell("keyed.test", 443, "$CURL -H \"X-Api-Key: $KEY\" https://keyed.test/"))
                    .isEqualTo("hello\n");
            assertThat(web.last().header("X-Api-Key")).isEqualTo(EgressFixture.TOKEN);
            assertThat(talk(bench.connect("out.test", 25), "")).isEqualTo("220");
            assertThat(talk(bench.connect("out.test", 26), "")).isEqualTo(RESET);
            assertThat(talk(bench.connect("near.test", 443), "")).isEqualTo(RESET);
            assertThat(talk(bench.connect("shut.test", 443), "")).isEqualTo(RESET);
            assertThat(bench.denials())
                    .contains("Blocked out.test:26", "near.test:443: the policy allows it", "CONNECT with status 403");
            assertThat(proxy.targets())
                    .containsExactly("out.test:443", "keyed.test:443", "out.test:25", "shut.test:443");
        }
    }

    @Test
    void aProxyIsNoWayToAPrivateAddress() throws IOException {
        try (TcpFixture named = TcpFixture.plain(socket -> send(socket, "hi"));
                TcpFixture unnamed = TcpFixture.echo("hi");
                ProxyFixture proxy = new ProxyFixture(Map.of("in.test:" + unnamed.port(), unnamed.port()), "");
                EgressFixture bench = new EgressFixture(folder, """
                        network: {proxy: "127.0.0.1:%d"}
                        tools: {execute: {egress: {allow: ["in.test:*", "127.0.0.1:%d"]}}}
                        """.formatted(proxy.port(), named.port()))) {
            bench.zone.put("in.test", List.of(InetAddress.getLoopbackAddress()));
            assertThat(talk(bench.connect("in.test", named.port()), "")).isEqualTo("hi");
            assertThat(talk(bench.connect("in.test", unnamed.port()), "")).isEqualTo(RESET);
            assertThat(bench.denials()).contains("is a loopback address");
            assertThat(proxy.targets()).isEmpty();
        }
    }

    @Test
    void port80TakesOnlyTheWeb() throws Exception {
        try (WebFixture web = WebFixture.http();
                ProxyFixture proxy = new ProxyFixture(Map.of("out.test:80", web.port()), "");
                EgressFixture bench = new EgressFixture(
                        folder,
                        "{network: {proxy: '127.0.0.1:" + proxy.port()
                                + "'}, tools: {execute: {egress: {allow: [out.test]}}}}")) {
            assertThat(bench.shell("out.test", 80, "$CURL http://out.test/")).isEqualTo("hello\n");
            assertThat(talk(bench.connect("out.test", 80), "GET http://evil.test/\r\n"))
                    .isEqualTo(RESET);
            assertThat(bench.denials()).contains("only HTTP and HTTPS may pass on port 80");
        }
    }
}
