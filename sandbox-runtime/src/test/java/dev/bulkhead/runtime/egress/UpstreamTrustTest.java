package dev.bulkhead.runtime.egress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.runtime.fixtures.TestCa;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UpstreamTrustTest {
    @TempDir
    Path folder;

    @Test
    void sslCertFileAndTheExtraCaAreBothTrustedAndNothingElse() throws IOException {
        TestCa system = new TestCa();
        Path bundle = Files.writeString(folder.resolve("bundle.pem"), "# comment\n" + system.pem());
        Path extra = Files.writeString(
                folder.resolve("extra.pem"), EgressFixture.COMPANY.pem().replace("\n", "\r\n"));
        UpstreamTrust trust = new UpstreamTrust(Map.of("SSL_CERT_FILE", bundle.toString()), Optional.of(extra));
        assertThat(greeting(trust, system)).isEqualTo("hi");
        assertThat(greeting(trust, EgressFixture.COMPANY)).isEqualTo("hi");
        assertThat(greeting(trust, new TestCa())).isEqualTo("[SSLHandshakeException]");
    }

    @Test
    void aGuestGetsOnlyTheCertificatesOfTheExtraCaFile() throws IOException {
        String key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n";
        Path file = Files.writeString(folder.resolve("extra.pem"), key + EgressFixture.COMPANY.pem());
        assertThat(new UpstreamTrust(Map.of(), Optional.of(file)).extraPem()).isEqualTo(EgressFixture.COMPANY.pem());
        Files.writeString(file, key);
        assertThatThrownBy(new UpstreamTrust(Map.of(), Optional.of(file))::extraPem)
                .isInstanceOf(Fault.class)
                .hasMessageContainingAll("network.extra-ca", "no valid certificate");
    }

    private static String greeting(UpstreamTrust trust, TestCa ca) throws IOException {
        try (TcpFixture server =
                TcpFixture.tls(ca.serverContext("api.test"), socket -> EgressFixture.send(socket, "hi"))) {
            return EgressFixture.talk(
                    trust.context().getSocketFactory().createSocket(InetAddress.getLoopbackAddress(), server.port()),
                    "");
        }
    }
}
