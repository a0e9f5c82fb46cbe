package dev.bulkhead.runtime.registry;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** A hash that a registry published for a file. */
record Digest(String algorithm, String hex) {
    private static final List<String> STRONGEST_FIRST = List.of("sha512", "sha384", "sha256", "sha224", "sha1", "md5");

    /** Takes hexadecimal values by the algorithm's name. A malformed value matches no file. */
    static Optional<Digest> strongest(Map<String, String> published) {
        return STRONGEST_FIRST.stream()
                .filter(published::containsKey)
                .findFirst()
                .map(name ->
                        new Digest(name, String.valueOf(published.get(name)).toLowerCase(Locale.ROOT)));
    }

    /** Reads a Subresource Integrity value, as npm publishes it. */
    static Optional<Digest> ofIntegrity(String integrity) {
        for (String algorithm : STRONGEST_FIRST) {
            for (String token : integrity.split("\\s+", -1)) {
                if (token.startsWith(algorithm + "-")) {
                    String value = token.substring(algorithm.length() + 1).replaceFirst("\\?.*", "");
                    return Optional.of(new Digest(algorithm, hexOfBase64(value)));
                }
            }
        }
        return Optional.empty();
    }

    private static String hexOfBase64(String value) {
        try {
            return HexFormat.of().formatHex(Base64.getDecoder().decode(value));
        } catch (IllegalArgumentException e) {
            return "malformed";
        }
    }

    static Digest of(FileChannel file) throws IOException {
        return of("sha256", file);
    }

    static Digest of(String algorithm, byte[] content) {
        return new Digest(algorithm, HexFormat.of().formatHex(start(algorithm).digest(content)));
    }

    static Digest of(String algorithm, FileChannel file) throws IOException {
        MessageDigest digest = start(algorithm);
        ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
        for (long at = 0; file.read(buffer.clear(), at) >= 0; at += buffer.position()) {
            digest.update(buffer.array(), 0, buffer.position());
        }
        return new Digest(algorithm, HexFormat.of().formatHex(digest.digest()));
    }

    boolean isStrong() {
        return !algorithm.equals("sha1") && !algorithm.equals("md5");
    }

    static MessageDigest start(String algorithm) {
        try {
            return MessageDigest.getInstance(algorithm.toUpperCase(Locale.ROOT).replace("SHA", "SHA-"));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has " + algorithm, e);
        }
    }

    @Override
    public String toString() {
        return algorithm + ":" + hex;
    }
}
