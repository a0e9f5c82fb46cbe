package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.fault.Fault;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** The certificate authorities that the host trusts upstream. Read once, on first use. */
public final class UpstreamTrust {
    private static final List<String> SYSTEM_BUNDLES = List.of(
            "/etc/ssl/certs/ca-certificates.crt",
            "/etc/pki/tls/certs/ca-bundle.crt",
            "/etc/ssl/ca-bundle.pem",
            "/etc/ssl/cert.pem");
    private static final Pattern PEM = Pattern.compile("-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----");
    private static final int LARGEST_BUNDLE = 8 << 20;

    private final Map<String, String> environment;
    private final Optional<Path> extraCa;
    private final String extraCaSetting;
    private @Nullable SSLContext context;
    private @Nullable List<Certificate> extra;

    public UpstreamTrust(Map<String, String> environment, Optional<Path> extraCa) {
        this(environment, extraCa, "network.extra-ca");
    }

    /** {@code extraCaSetting} names the file's origin in messages. */
    public UpstreamTrust(Map<String, String> environment, Optional<Path> extraCa, String extraCaSetting) {
        this.extraCaSetting = extraCaSetting;
        this.environment = environment;
        this.extraCa = extraCa;
    }

    public synchronized SSLContext context() {
        if (context == null) {
            try {

                SSLContext made = SSLContext.getInstance("TLS");
                made.init(null, managers().getTrustManagers(), null);
                context = made;
            } catch (GeneralSecurityException e) {
                throw unusable(e);
            }
        }
        return context;
    }

    /** For a context that also has a certificate of its own. */
    public TrustManagerFactory managers() {
        try {
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            for (Certificate certificate :
                    Stream.concat(system().stream(), extra().stream()).toList()) {
                store.setCertificateEntry("ca" + store.size(), certificate);
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
            trust.init(store);
            return trust;
        } catch (GeneralSecurityException | IOException e) {
            throw unusable(e);
        }
    }

    private static Fault unusable(Exception e) {
        return new Fault(Fault.Code.HOST_NOT_READY, "TLS cannot be set up in this JDK: " + e.getMessage(), e);
    }

    /** Encoded afresh, so that a private key in the same file never reaches a guest. */
    String extraPem() {
        return extra().stream().map(UpstreamTrust::pem).collect(Collectors.joining());
    }

    static String pem(Certificate certificate) {
        try {
            return "-----BEGIN CERTIFICATE-----\n"
                    + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(certificate.getEncoded())
                    + "\n-----END CERTIFICATE-----\n";
        } catch (CertificateException e) {
            throw new IllegalStateException("a parsed certificate has an encoding", e);
        }
    }

    private synchronized List<Certificate> extra() {
        if (extra == null) {
            extra = extraCa.map(file -> read(file, extraCaSetting)).orElse(List.of());
        }
        return extra;
    }

    private List<Certificate> system() throws GeneralSecurityException {
        String chosen = environment.getOrDefault("SSL_CERT_FILE", "");
        if (!chosen.isEmpty()) {
            return read(Path.of(chosen), "SSL_CERT_FILE");
        }
        Optional<Path> bundle = SYSTEM_BUNDLES.stream()
                .map(Path::of)
                .filter(Files::isRegularFile)
                .findFirst();
        if (bundle.isPresent()) {
            return read(bundle.get(), "the system's CA bundle");
        }
        TrustManagerFactory jdk = TrustManagerFactory.getInstance("PKIX");
        jdk.init((KeyStore) null);
        return List.of(((X509TrustManager) jdk.getTrustManagers()[0]).getAcceptedIssuers());
    }

    private static List<Certificate> read(Path file, String setting) {
        String mend = ". Give a readable file of PEM certificates.";
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LARGEST_BUNDLE);
            CertificateFactory factory = CertificateFactory.getInstance("X.509");
            List<Certificate> certificates = new ArrayList<>();
            Matcher block = PEM.matcher(new String(bytes, ISO_8859_1));
            while (block.find()) {
                certificates.add(factory.generateCertificate(
                        new ByteArrayInputStream(Base64.getMimeDecoder().decode(block.group(1)))));
            }
            // Windows exports a single certificate as DER.
            return certificates.isEmpty()
                    ? List.of(factory.generateCertificate(new ByteArrayInputStream(bytes)))
                    : certificates;
        } catch (IOException e) {
            throw new Fault(Fault.Code.HOST_NOT_READY, setting + ": " + file + " cannot be read" + mend, e);
        } catch (CertificateException | IllegalArgumentException e) {
            throw new Fault(Fault.Code.HOST_NOT_READY, setting + ": " + file + " holds no valid certificate" + mend, e);
        }
    }
}
