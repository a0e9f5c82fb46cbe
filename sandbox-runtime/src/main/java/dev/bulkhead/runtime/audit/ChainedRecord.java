package dev.bulkhead.runtime.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.LineFile;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A stored line as a link of the chain. These fields have fixed places at the line's two ends, so that hashes and
 * signatures are of the stored bytes and nothing in between can pose as one of them.
 *
 * @param keep the longest retention, in seconds, of those who have written in its file so far
 * @param key the signer's public key; empty, like the signature, if the record is not signed
 */
record ChainedRecord(
        long seq,
        String time,
        String type,
        long keep,
        String prev,
        String key,
        String signature,
        String hash,
        String text) {
    static final int VERSION = 1;
    static final String NO_HASH = "0".repeat(64);
    static final long FOREVER = Long.MAX_VALUE;

    private static final DateTimeFormatter TIME =
            new DateTimeFormatterBuilder().appendInstant(3).toFormatter(Locale.ROOT);
    private static final Pattern VERSIONED = Pattern.compile("\\{\"v\":([0-9]{1,9}),");
    private static final Pattern HEAD = Pattern.compile(
            "\\{\"v\":1,\"seq\":([1-9][0-9]{0,14}),\"time\":\"([-0-9T:.]{23}Z)\",\"type\":\"([a-z._]{1,64})\",");
    private static final String KEEP = ",\"keep\":";
    private static final String SIGNATURE = ",\"sig\":\"";
    private static final String HASH = ",\"hash\":\"";
    private static final Pattern TAIL = Pattern.compile(KEEP + "(-1|[0-9]{1,15}),\"prev\":\"([0-9a-f]{64})\""
            + "(?:,\"key\":\"([A-Za-z0-9+/=]{60})\"" + SIGNATURE + "([A-Za-z0-9+/=]{88})\")?"
            + HASH + "([0-9a-f]{64})\"}");

    /** @param body what {@link RecordBody} made */
    static ChainedRecord create(
            long seq, Instant now, String type, String body, long keep, String prev, @Nullable SigningKey signer) {
        String time = TIME.format(now);
        StringBuilder text = new StringBuilder(body.length() + 448)
                .append("{\"v\":1,\"seq\":")
                .append(seq)
                .append(",\"time\":\"")
                .append(time)
                .append("\",\"type\":\"")
                .append(type)
                .append("\",")
                .append(body)
                .append(KEEP)
                .append(keep == FOREVER ? -1 : keep)
                .append(",\"prev\":\"")
                .append(prev)
                .append('"');
        String key = "";
        String signature = "";
        if (signer != null) {
            key = signer.publicKey();
            text.append(",\"key\":\"").append(key).append('"');
            signature = signer.sign(bytes(text.toString()));
            text.append(SIGNATURE).append(signature).append('"');
        }
        String hash = Hashes.of(bytes(text.toString()));
        text.append(HASH).append(hash).append("\"}");
        return new ChainedRecord(seq, time, type, keep, prev, key, signature, hash, text.toString());
    }

    /** Null if the line does not have a record's form. Its hash is not checked. */
    static @Nullable ChainedRecord parse(String text) {
        Matcher head = HEAD.matcher(text);
        int start = text.lastIndexOf(KEEP);
        if (start < 0 || !head.lookingAt()) {
            return null;
        }
        Matcher tail = TAIL.matcher(text).region(start, text.length());
        if (!tail.matches()) {
            return null;
        }
        long keep = Long.parseLong(tail.group(1));
        return new ChainedRecord(
                Long.parseLong(head.group(1)),
                head.group(2),
                head.group(3),
                keep < 0 ? FOREVER : keep,
                tail.group(2),
                Objects.requireNonNullElse(tail.group(3), ""),
                Objects.requireNonNullElse(tail.group(4), ""),
                tail.group(5),
                text);
    }

    /** A new version of the format begins a new file, so its first line tells. */
    static void checkVersion(Path file, LineFile lines) throws IOException {
        LineFile.Line first = lines.from(0);
        Matcher version = VERSIONED.matcher(first == null ? "" : first.text());
        if (version.lookingAt() && Integer.parseInt(version.group(1)) > VERSION) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    file + " has format " + version.group(1) + ", from a newer Bulkhead. Upgrade Bulkhead to use it.");
        }
    }

    /** Empty if an edit has left no time there. */
    Optional<Instant> instant() {
        try {
            return Optional.of(Instant.parse(time));
        } catch (DateTimeParseException e) {
            return Optional.empty();
        }
    }

    boolean isIntact() {
        return Hashes.of(bytesBefore(HASH)).equals(hash);
    }

    boolean isSigned() {
        return !signature.isEmpty();
    }

    /** Whether the key that the record names made its signature. */
    boolean signatureHolds() {
        return isSigned() && SigningKey.verifies(key, bytesBefore(SIGNATURE), signature);
    }

    boolean is(LogEventType notice) {
        return type.equals(notice.id());
    }

    private byte[] bytesBefore(String field) {
        return bytes(text.substring(0, text.lastIndexOf(field)));
    }

    private static byte[] bytes(String text) {
        return text.getBytes(ISO_8859_1);
    }
}
