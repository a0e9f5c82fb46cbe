package dev.bulkhead.server.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Hashes;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The random part of a credential. With 256 bits it cannot be guessed, so a quick hash without salt is enough. */
final class CredentialKeys {
    private static final SecureRandom RANDOM = new SecureRandom();

    private CredentialKeys() {}

    static String secret() {
        byte[] random = new byte[32];
        RANDOM.nextBytes(random);
        return Base64.getUrlEncoder().withoutPadding().encodeToString(random);
    }

    static String id() {
        return HexFormat.of().toHexDigits(RANDOM.nextLong(), 12);
    }

    static String hash(String credential) {
        return Hashes.of(credential.getBytes(UTF_8));
    }

    /** A key for one purpose, in hex digits, from which the secret cannot be found. */
    static String derive(String secret, String purpose) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(secret.getBytes(UTF_8), mac.getAlgorithm()));
            return HexFormat.of().formatHex(mac.doFinal(purpose.getBytes(UTF_8)));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every JDK has HmacSHA256", e);
        }
    }

    static boolean same(String given, String expected) {
        // isEqual takes a time that depends only on the length of its first argument.
        return MessageDigest.isEqual(given.getBytes(UTF_8), expected.getBytes(UTF_8));
    }
}
