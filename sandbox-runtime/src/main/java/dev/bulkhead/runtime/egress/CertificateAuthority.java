package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.Host;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/**
 * Signs the certificates that guests see where the host ends TLS. Its key exists only in this process's
 * memory. The extensions are those that OpenSSL's strict mode, the default of Python 3.13, asks for.
 */
final class CertificateAuthority {
    private static final Duration CA_LIFE = Duration.ofDays(3650);
    private static final Duration LEAF_LIFE = Duration.ofDays(30);
    private static final Duration LEAF_REUSE = Duration.ofDays(1);
    private static final Duration CLOCK_SLACK = Duration.ofDays(1);
    private static final int MOST_CACHED = 256;

    private record Leaf(SSLContext context, Instant made) {}

    private final SecureRandom random = new SecureRandom();
    // A guest that outlives a server may trust two of these, and OpenSSL finds an issuer by name.
    private final X500Name name =
            new X500Name("O=Bulkhead,CN=Bulkhead egress CA " + Long.toHexString(random.nextLong()));
    private final Map<Host, Leaf> leaves = new LinkedHashMap<>(16, 0.75f, true);
    private final KeyPair caKey;
    private final KeyPair leafKey;
    private final X509Certificate certificate;

    CertificateAuthority() {
        try {
            KeyPairGenerator keys = KeyPairGenerator.getInstance("EC");
            keys.initialize(256);
            caKey = keys.generateKeyPair();
            leafKey = keys.generateKeyPair();
            certificate = sign(builder(name, caKey.getPublic(), CA_LIFE)
                    .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                    .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign)));
        } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
            throw cannotSign(e);
        }
    }

    String pem() {
        return Trust.pem(certificate);
    }

    /** A server context whose certificate names the host. */
    synchronized SSLContext contextFor(Host host) {
        Leaf leaf = leaves.get(host);
        if (leaf == null || leaf.made().plus(LEAF_REUSE).isBefore(Instant.now())) {
            leaf = new Leaf(issue(host), Instant.now());
            leaves.put(host, leaf);
            if (leaves.size() > MOST_CACHED) {
                leaves.remove(leaves.keySet().iterator().next());
            }
        }
        return leaf.context();
    }

    private SSLContext issue(Host host) {
        GeneralName subject = host instanceof Host.Address address
                ? new GeneralName(GeneralName.iPAddress, address.value().getHostAddress())
                : new GeneralName(GeneralName.dNSName, host.toString());
        try {
            X509Certificate leaf = sign(builder(new X500Name("O=Bulkhead"), leafKey.getPublic(), LEAF_LIFE)
                    .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
                    .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
                    .addExtension(
                            Extension.extendedKeyUsage, false, new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth))
                    .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(subject)));
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("leaf", leafKey.getPrivate(), new char[0], new Certificate[] {leaf});
            KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
            keys.init(store, new char[0]);
            SSLContext context = SSLContext.getInstance("TLS");
            // No client certificates are asked for, so the JDK's trust store need not be loaded.
            context.init(keys.getKeyManagers(), new TrustManager[0], random);
            context.getServerSessionContext().setSessionCacheSize(64);
            return context;
        } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
            throw cannotSign(e);
        }
    }

    private X509v3CertificateBuilder builder(X500Name subject, PublicKey key, Duration life)
            throws GeneralSecurityException, IOException {
        Instant now = Instant.now();
        JcaX509ExtensionUtils identifiers = new JcaX509ExtensionUtils();
        return new JcaX509v3CertificateBuilder(
                        name,
                        new BigInteger(127, random).setBit(126),
                        Date.from(now.minus(CLOCK_SLACK)),
                        Date.from(now.plus(life)),
                        subject,
                        key)
                .addExtension(Extension.subjectKeyIdentifier, false, identifiers.createSubjectKeyIdentifier(key))
                .addExtension(
                        Extension.authorityKeyIdentifier,
                        false,
                        identifiers.createAuthorityKeyIdentifier(caKey.getPublic()));
    }

    private X509Certificate sign(X509v3CertificateBuilder builder)
            throws CertificateException, OperatorCreationException {
        return new JcaX509CertificateConverter()
                .getCertificate(
                        builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(caKey.getPrivate())));
    }

    private static Fault cannotSign(Exception cause) {
        return new Fault(
                Fault.Code.HOST_NOT_READY, "This JDK cannot make a P-256 certificate: " + cause.getMessage(), cause);
    }
}
