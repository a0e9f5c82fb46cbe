package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.HttpService;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class OriginServiceTest {
    @TempDir
    Path folder;

    /** Answers for api.test on one port. */
    private record Service(int port) implements OriginService {
        @Override
        public boolean answersFor(Host.Name name) {
            return name.value().equals("api.test");
        }

        @Override
        public Optional<URI> originAt(Endpoint endpoint) {
            return Optional.of(URI.create("https://" + endpoint))
                    .filter(any -> endpoint.equals(Endpoint.parse("api.test", port)));
        }

        @Override
        public void accept(URI origin, GuestConnection connection) {
            accept(connection);
        }

        @Override
        public void accept(GuestConnection connection) {
            new HttpService(exchange -> exchange.respond(200, "text/plain", "from the service".getBytes(UTF_8)))
                    .accept(connection);
        }
    }

    private EgressFixture bench(String allow, int port) throws IOException {
        return new EgressFixture(folder, """
                network: {extra-ca: ca.pem, hosts: {api.test: 127.0.0.1}}
                tools: {execute: {packages: cache, egress: {allow: [%s]}}}
                """.formatted(allow), new Service(port));
    }

    @Test
    void aNameThatNoRuleAllowsLeadsToTheServiceOverTlsAndNeverToTheServer() throws Exception {
        try (WebFixture web = WebFixture.https(EgressFixture.COMPANY, "api.test");
                EgressFixture bench = bench("", web.port())) {
            assertThat(bench.shell("api.test", web.port(), "$CURL https://api.test:$PORT/"))
                    .isEqualTo("from the service");
            assertThat(web.received()).isEmpty();
            try (Socket unused = bench.connect("api.test", web.port())) {
                unused.shutdownOutput();
                assertThat(unused.getInputStream().read()).isEqualTo(-1);
            }
            assertThat(bench.denials()).isEmpty();

            EgressFixture.talk(bench.connect("api.test", 22), "hello\n");
            assertThat(bench.denials()).contains("Blocked api.test:22");
        }
    }

    @Test
    void aNameThatARuleAllowsStillLeadsToTheServer() throws Exception {
        try (WebFixture web = WebFixture.https(EgressFixture.COMPANY, "api.test");
                EgressFixture bench = bench("'api.test:*'", web.port())) {
            assertThat(bench.shell("api.test", web.port(), "$CURL https://api.test:$PORT/"))
                    .doesNotContain("from the service");
            assertThat(web.received()).hasSize(1);
        }
    }

    @Test
    void oneVmsFloodOfNamesLeavesAnothersCertificates() {
        CertificateAuthority shared = new CertificateAuthority();
        GuestTls quiet = new GuestTls(() -> shared);
        GuestTls busy = new GuestTls(() -> shared);
        Host host = new Host.Name("api.test");
        SSLContext kept = quiet.contextFor(host);
        SSLContext lost = busy.contextFor(host);
        for (int i = 0; i < 70; i++) {
            busy.contextFor(new Host.Name("n" + i + ".test"));
        }

        assertThat(quiet.contextFor(host)).isSameAs(kept);
        assertThat(busy.contextFor(host)).isNotSameAs(lost);
    }
}
