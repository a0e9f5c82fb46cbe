package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.JsonRecords;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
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
 * Signs the certificates that guests see where the host ends TLS. Only guests trust it.
 * The extensions are those that OpenSSL's strict mode, the default of Python 3.13, asks for.
 */
final class CertificateAuthority {
    private static final Duration CA_LIFE = Duration.ofDays(3650);
    private static final Duration LEAF_LIFE = Duration.ofDays(30);
    private static final Duration CLOCK_SLACK = Duration.ofDays(1);
    private static final int FORMAT = 1;

    @SuppressWarnings("ArrayRecordComponent") // It is stored, and never compared.
    private record StoredAuthority(byte[] key, byte[] certificate) {}

    private final SecureRandom random = new SecureRandom();
    // OpenSSL finds an issuer by name, so no two authorities share one.
    private final X500Name name;
    private final KeyPair caKey;
    private final KeyPair leafKey;
    private final X509Certificate certificate;

    CertificateAuthority() {
        name = new X500Name("O=Bulkhead,CN=Bulkhead egress CA " + Long.toHexString(random.nextLong()));
        try {
            caKey = newKey();
            leafKey = newKey();
            certificate = sign(builder(name, caKey.getPublic(), CA_LIFE)
                    .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                    .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign)));
        } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
            throw cannotSign(e);
        }
    }

    private CertificateAuthority(StoredAuthority stored) throws GeneralSecurityException, IOException {
        certificate = (X509Certificate) CertificateFactory.getInstance("X.509")
                .generateCertificate(new ByteArrayInputStream(stored.certificate()));
        name = X500Name.getInstance(certificate.getSubjectX500Principal().getEncoded());
        caKey = new KeyPair(
                certificate.getPublicKey(),
                KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(stored.key())));
        leafKey = newKey();
    }

    /** The one that a private folder holds, made on first use. Programs in a resumed VM then still trust it. */
    static CertificateAuthority keptIn(Path folder) {
        Path file = folder.resolve("authority.json");
        try (FolderLock unused = FolderLock.acquire(Folders.createPrivate(folder), Duration.ofSeconds(30), () -> {})) {
            if (Files.exists(file) && StoredJson.readIfIntact(file, FORMAT).isEmpty()) {
                Folders.setAside(file, "A new CA is made, which programs that are running in VMs do not trust.");
            }
            if (!Files.exists(file)) {
                CertificateAuthority made = new CertificateAuthority();
                StoredJson.write(
                        file,
                        FORMAT,
                        new StoredAuthority(made.caKey.getPrivate().getEncoded(), made.certificate.getEncoded()));
            }
            return new CertificateAuthority(JsonRecords.bind(StoredJson.read(file, FORMAT), StoredAuthority.class));
        } catch (GeneralSecurityException | IOException e) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    file + " cannot be used: " + e.getMessage() + ". Remove it, and a new one is made.",
                    e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new Fault(Fault.Code.STOPPED, "The call was cancelled.", e);
        }
    }

    private static KeyPair newKey() throws GeneralSecurityException {
        KeyPairGenerator keys = KeyPairGenerator.getInstance("EC");
        keys.initialize(256);
        return keys.generateKeyPair();
    }

    String pem() {
        return UpstreamTrust.pem(certificate);
    }

    /** A server context whose certificate names the host. */
    SSLContext issue(Host host) {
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
