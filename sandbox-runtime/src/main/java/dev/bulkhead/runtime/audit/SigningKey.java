package dev.bulkhead.runtime.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.spec.PKCS8EncodedKeySpec;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A log's Ed25519 key. Its file holds both halves as PEM. */
final class SigningKey {
    private static final String ALGORITHM = "Ed25519";
    private static final String PRIVATE = "PRIVATE KEY";
    private static final String PUBLIC = "PUBLIC KEY";
    private static final int LARGEST_FILE = 4096;

    private final String pem;
    private final PrivateKey secret;
    private final String publicKey;

    private SigningKey(Path file, String pem) throws IOException {
        this.pem = pem;
        publicKey = block(pem, PUBLIC);
        try {
            secret = KeyFactory.getInstance(ALGORITHM)
                    .generatePrivate(new PKCS8EncodedKeySpec(Base64.getDecoder().decode(block(pem, PRIVATE))));
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw damaged(file);
        }
        if (publicKey.length() != 60) {
            throw damaged(file);
        }
    }

    /** Reads the key, or returns {@code known} if the file still holds that one. */
    static SigningKey read(Path file, @Nullable SigningKey known) throws IOException {
        String pem = text(file);
        return known != null && known.pem.equals(pem) ? known : new SigningKey(file, pem);
    }

    /** The content of a new key's file. */
    static byte[] generate() {
        try {
            KeyPair pair = KeyPairGenerator.getInstance(ALGORITHM).generateKeyPair();
            return (pem(PRIVATE, pair.getPrivate().getEncoded())
                            + pem(PUBLIC, pair.getPublic().getEncoded()))
                    .getBytes(ISO_8859_1);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has Ed25519", e);
        }
    }

    /** The public half, if the file is there and has one. The private half need not be in it. */
    static Optional<String> publicKeyIn(Path file) throws IOException {
        return Files.exists(file)
                ? Optional.of(block(text(file), PUBLIC)).filter(it -> !it.isEmpty())
                : Optional.empty();
    }

    /** X.509's SubjectPublicKeyInfo in Base64, which is the one line of a PEM public key. */
    String publicKey() {
        return publicKey;
    }

    String sign(byte[] message) {
        try {
            Signature signer = Signature.getInstance(ALGORITHM);
            signer.initSign(secret);
            signer.update(message);
            return Base64.getEncoder().encodeToString(signer.sign());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has Ed25519", e);
        }
    }

    static boolean verifies(String publicKey, byte[] message, String signature) {
        try {
            Signature verifier = Signature.getInstance(ALGORITHM);
            verifier.initVerify(KeyFactory.getInstance(ALGORITHM)
                    .generatePublic(new X509EncodedKeySpec(Base64.getDecoder().decode(publicKey))));
            verifier.update(message);
            return verifier.verify(Base64.getDecoder().decode(signature));
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            return false;
        }
    }

    private static String text(Path file) throws IOException {
        try (InputStream in = new FileInputStream(file.toFile())) {
            return new String(in.readNBytes(LARGEST_FILE), ISO_8859_1);
        }
    }

    private static String pem(String label, byte[] content) {
        return "-----BEGIN " + label + "-----\n" + Base64.getEncoder().encodeToString(content) + "\n-----END " + label
                + "-----\n";
    }

    private static String block(String pem, String label) {
        Matcher block = Pattern.compile("-----BEGIN " + label + "-----\\s+([A-Za-z0-9+/=]+)\\s+-----END")
                .matcher(pem);
        return block.find() ? block.group(1) : "";
    }

    private static Damaged damaged(Path file) {
        return new Damaged("the signing key " + file + " is damaged");
    }

    /** The file was read, and holds no key. */
    static final class Damaged extends IOException {
        private static final long serialVersionUID = 1L;

        private Damaged(String message) {
            super(message);
        }
    }
}
