package dev.bulkhead.runtime.oci;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.JsonRecords;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Optional;

/** A part of an image as it is read: bounded, and hashed. */
final class Blob extends InputStream {
    static final long LARGEST = 32L << 30;
    static final int LARGEST_DOCUMENT = 4 << 20;

    private static final Duration PATIENCE = Duration.ofHours(1);

    private final InputStream source;
    private final long limit;
    private final String algorithm;
    private final Optional<String> expected;
    private final MessageDigest hash;
    private final long start = System.nanoTime();
    private long count;

    /** A manifest, an index or a configuration. A tree, since an odd value in one entry must not cost the rest. */
    record Document(JsonNode json, String digest) {}

    Blob(InputStream source, Optional<String> expected, long limit) throws InvalidImageException {
        this.source = source;
        this.expected = expected;
        this.limit = limit;
        algorithm = expected.isPresent() ? checked(expected.get()).substring(0, 6) : "sha256";
        try {
            hash = MessageDigest.getInstance("SHA-" + algorithm.substring(3));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256 and SHA-512", e);
        }
    }

    /** A digest becomes part of a URL or of a name in an archive, so its form is checked first. */
    static String checked(String digest) throws InvalidImageException {
        if (!digest.matches("sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")) {
            throw new InvalidImageException(
                    InvalidImageException.quote(digest) + " is not a SHA-256 or SHA-512 digest");
        }
        return digest;
    }

    static Document document(InputStream source, Optional<String> expected) throws IOException {
        try (Blob blob = new Blob(source, expected, LARGEST_DOCUMENT)) {
            byte[] bytes = blob.readAllBytes();
            String digest = blob.verify();
            return new Document(JsonRecords.MAPPER.readTree(bytes), digest);
        } catch (JacksonException e) {
            throw new InvalidImageException("one of its descriptions is not JSON");
        }
    }

    /** Reads what is left, and returns the digest if it is the one expected. */
    String verify() throws IOException {
        transferTo(OutputStream.nullOutputStream());
        String actual = algorithm + ":" + HexFormat.of().formatHex(hash.digest());
        if (expected.isPresent() && !expected.get().equals(actual)) {
            throw new InvalidImageException(
                    "the part that should have the digest " + expected.get() + " has " + actual);
        }
        return actual;
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return readNBytes(one, 0, 1) == 1 ? one[0] & 0xff : -1;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        int got = source.read(buffer, offset, length);
        if (got > 0) {
            count += got;
            if (count > limit) {
                throw new InvalidImageException(
                        "one of its parts is larger than the " + limit + " bytes that it may have");
            }
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new InvalidImageException(
                        "one of its parts took more than " + PATIENCE.toMinutes() + " minutes to read");
            }
            hash.update(buffer, offset, got);
        }
        return got;
    }

    @Override
    public void close() throws IOException {
        source.close();
    }
}
