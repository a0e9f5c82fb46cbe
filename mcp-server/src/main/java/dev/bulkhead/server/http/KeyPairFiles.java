package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.fault.Fault;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.InvalidKeyException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.openssl.PEMEncryptedKeyPair;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.pkcs.PKCS8EncryptedPrivateKeyInfo;

/** A certificate chain and its private key, in PEM. The two may be one file. */
record KeyPairFiles(Path certificate, Path key) {
    private static final int MAX_BYTES = 1 << 20;
    private static final Map<String, String> SIGNATURES =
            Map.of("RSA", "SHA256withRSA", "EC", "SHA256withECDSA", "EdDSA", "EdDSA");

    record Pair(List<X509Certificate> chain, PrivateKey key) {}

    /** Throws a {@link Fault} unless the certificate is valid now and the key is its own. */
    Pair read(Instant now) {
        try {
            List<X509Certificate> chain = chain();
            X509Certificate leaf = chain.get(0);
            if (now.isAfter(leaf.getNotAfter().toInstant())
                    || now.isBefore(leaf.getNotBefore().toInstant())) {
                throw unusable(
                        certificate,
                        "is valid only from " + leaf.getNotBefore().toInstant() + " to "
                                + leaf.getNotAfter().toInstant() + ". Renew it");
            }
            return new Pair(chain, keyOf(leaf));
        } catch (GeneralSecurityException | IOException e) {
            throw unusable(certificate, "cannot be used (" + e.getMessage() + "). Give an X.509 certificate in PEM");
        }
    }

    private List<X509Certificate> chain() throws CertificateException, IOException {
        List<X509Certificate> chain = new ArrayList<>();
        for (Object part : parts(certificate)) {
            if (part instanceof X509CertificateHolder holder) {
                chain.add((X509Certificate) CertificateFactory.getInstance("X.509")
                        .generateCertificate(new ByteArrayInputStream(holder.getEncoded())));
            }
        }
        if (chain.isEmpty()) {
            throw unusable(certificate, "has no certificate. Give --tls-cert a PEM file with BEGIN CERTIFICATE");
        }
        return chain;
    }

    private PrivateKey keyOf(X509Certificate leaf) throws GeneralSecurityException, IOException {
        String kind = leaf.getPublicKey().getAlgorithm();
        if (!SIGNATURES.containsKey(kind)) {
            throw unusable(certificate, "is for a key of the kind " + kind + ". Use RSA, ECDSA or Ed25519");
        }
        try {
            PrivateKey candidate = KeyFactory.getInstance(kind)
                    .generatePrivate(new PKCS8EncodedKeySpec(keyInfo().getEncoded()));
            Signature proof = Signature.getInstance(SIGNATURES.get(kind));
            proof.initSign(candidate);
            proof.update(leaf.getEncoded());
            byte[] signed = proof.sign();
            proof.initVerify(leaf.getPublicKey());
            proof.update(leaf.getEncoded());
            if (proof.verify(signed)) {
                return candidate;
            }
        } catch (InvalidKeySpecException | InvalidKeyException | SignatureException e) {
            // A key of another kind or size.
        }
        throw unusable(
                key,
                "is not the key of the first certificate in " + certificate
                        + ". The server's own comes first, then its issuers");
    }

    private PrivateKeyInfo keyInfo() {
        for (Object part : parts(key)) {
            if (part instanceof PrivateKeyInfo info) {
                return info;
            } else if (part instanceof PEMKeyPair pair) {
                return pair.getPrivateKeyInfo();
            } else if (part instanceof PKCS8EncryptedPrivateKeyInfo || part instanceof PEMEncryptedKeyPair) {
                throw unusable(key, "is encrypted. Make a plain copy with: openssl pkey -in FILE -out COPY");
            }
        }
        throw unusable(key, "has no private key. Give --tls-key a PEM file with BEGIN PRIVATE KEY");
    }

    private static List<Object> parts(Path file) {
        byte[] content;
        try (InputStream in = Files.newInputStream(file)) {
            content = in.readNBytes(MAX_BYTES);
        } catch (NoSuchFileException e) {
            throw unusable(file, "does not exist");
        } catch (IOException e) {
            throw unusable(file, "cannot be read (" + e + "). Let the server's user read it");
        }
        List<Object> parts = new ArrayList<>();
        try (PEMParser pem = new PEMParser(new StringReader(new String(content, ISO_8859_1)))) {
            for (Object part = pem.readObject(); part != null; part = pem.readObject()) {
                parts.add(part);
            }
        } catch (IOException | IllegalArgumentException | IllegalStateException e) {
            // The parser's message could quote the key.
            throw unusable(file, "is damaged. It must be whole, and in PEM");
        }
        return parts;
    }

    private static Fault unusable(Path file, String what) {
        return new Fault(Fault.Code.INVALID_ARGUMENT, "TLS: " + file + " " + what + ".");
    }
}
