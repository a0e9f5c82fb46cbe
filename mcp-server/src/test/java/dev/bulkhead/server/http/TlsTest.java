package dev.bulkhead.server.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.jcajce.JcaMiscPEMGenerator;
import org.bouncycastle.openssl.jcajce.JcePEMEncryptorBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TlsTest {
    @TempDir
    Path folder;

    private KeyPairFiles files(String certificate, String key) throws IOException {
        return new KeyPairFiles(
                Files.writeString(folder.resolve("cert.pem"), certificate),
                Files.writeString(folder.resolve("key.pem"), key));
    }

    private void assertRefused(String certificate, String key, String reason) {
        assertThatThrownBy(() -> files(certificate, key).read(Instant.now()))
                .isInstanceOf(Fault.class)
                .hasMessageContaining(reason);
    }

    @ParameterizedTest
    @ValueSource(strings = {"RSA", "EC", "Ed25519"})
    void eachKindOfKeyIsReadEvenFromTheCertificatesFile(String kind) throws Exception {
        TestCertificate own = TestCertificate.of(kind);
        String both = own.keyPem() + own.certificatePem();

        assertThat(files(both, both).read(Instant.now()).chain()).containsExactly(own.certificate());
        assertThat(new Tls(folder.resolve("cert.pem"), folder.resolve("key.pem"))
                        .keyStore()
                        .keyStore
                        .getCertificateChain("server"))
                .containsExactly(own.certificate());
        if (kind.equals("RSA")) {
            String traditional = TestCertificate.pem(own.keys().getPrivate());
            assertThat(traditional).contains("BEGIN RSA PRIVATE KEY");
            assertThat(files(both, traditional).read(Instant.now()).key())
                    .isEqualTo(own.keys().getPrivate());
        }
    }

    @Test
    void eachMistakeIsNamed() throws Exception {
        TestCertificate own = TestCertificate.of("EC");
        String encrypted = TestCertificate.pem(new JcaMiscPEMGenerator(
                own.keys().getPrivate(),
                new JcePEMEncryptorBuilder("AES-128-CBC")
                        .setProvider(new BouncyCastleProvider())
                        .build("word".toCharArray())));

        assertRefused(own.keyPem(), own.certificatePem(), "cert.pem has no certificate");
        assertRefused(own.certificatePem(), own.certificatePem(), "key.pem has no private key");
        assertRefused(own.certificatePem(), TestCertificate.of("EC").keyPem(), "not the key of");
        assertRefused(own.certificatePem(), TestCertificate.of("Ed25519").keyPem(), "not the key of");
        assertRefused(own.certificatePem(), encrypted, "is encrypted");
        assertRefused(own.certificatePem().substring(0, 200), own.keyPem(), "cert.pem is damaged");
        assertThatThrownBy(() -> files(own.certificatePem(), own.keyPem())
                        .read(Instant.now().plus(Duration.ofDays(2))))
                .hasMessageContaining("Renew it");
        assertThatThrownBy(() -> new Tls(folder.resolve("none"), folder.resolve("key.pem")))
                .hasMessageContaining("none does not exist");
    }
}
