package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.secrets.Redactor;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.Base64;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Part of a file, as text if it is text. A page holds whole characters, so that pages join up to the file.
 *
 * @param length how many of the file's bytes it covers
 */
record FilePage(String content, String encoding, int length) {
    /** How many of a file's first bytes tell its kind. */
    static final int HEAD = 12;

    /** How many bytes past a page's end may be needed to finish its last character or word. */
    static final int SLACK = 1024;

    private static final Charset WINDOWS_1252 = Charset.forName("windows-1252");

    static FilePage base64(byte[] bytes, int wanted) {
        byte[] part = Arrays.copyOf(bytes, Math.min(wanted, bytes.length));
        return new FilePage(Base64.getEncoder().encodeToString(part), "base64", part.length);
    }

    /** {@code bytes} are the page's and up to {@link #SLACK} more. */
    static FilePage decode(byte[] head, byte[] bytes, int wanted, boolean atStart) {
        Optional<Charset> marked = markedEncoding(head);
        if (marked.isPresent()) {
            // UTF-8 keeps its mark, so that a file which is read and written back stays the same.
            return text(marked.get(), bytes, wanted)
                    .map(page -> atStart
                            ? new FilePage(page.content().replaceFirst("^\uFEFF", ""), page.encoding(), page.length())
                            : page)
                    .orElseGet(() -> base64(bytes, wanted));
        }
        return text(UTF_8, bytes, wanted)
                .or(() -> text(WINDOWS_1252, bytes, wanted)
                        .filter(page -> page.content().chars().noneMatch(FilePage::isOddControl)))
                .orElseGet(() -> base64(bytes, wanted));
    }

    private static Optional<FilePage> text(Charset charset, byte[] bytes, int wanted) {
        // A page too small for its first character grows to hold it.
        for (int end = Math.min(wanted, bytes.length); ; end++) {
            ByteBuffer in = ByteBuffer.wrap(bytes, 0, end);
            CharBuffer out = CharBuffer.allocate(end + 1);
            if (charset.newDecoder().decode(in, out, end == bytes.length).isError()) {
                return Optional.empty();
            }
            if (in.position() > 0 || end == bytes.length) {
                return Optional.of(new FilePage(
                                out.flip().toString(), charset.name().toLowerCase(Locale.ROOT), in.position()))
                        .filter(page -> page.content().indexOf('\0') < 0);
            }
        }
    }

    /** Without any part of a secret, also of one that begins in the bytes before the page or ends in those after it. */
    FilePage redacted(Redactor redactor, byte[] before, byte[] after) {
        boolean raw = encoding.equals("base64");
        UnaryOperator<byte[]> inUtf8 =
                bytes -> raw ? bytes : new String(bytes, Charset.forName(encoding)).getBytes(UTF_8);
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        all.writeBytes(inUtf8.apply(before));
        int from = all.size();
        all.writeBytes(raw ? Base64.getDecoder().decode(content) : content.getBytes(UTF_8));
        int to = all.size();
        all.writeBytes(inUtf8.apply(after));
        byte[] cleared = redactor.redactLines(all.toByteArray(), from, to);
        return new FilePage(
                raw ? Base64.getEncoder().encodeToString(cleared) : new String(cleared, UTF_8), encoding, length);
    }

    private static boolean isOddControl(int character) {
        return character < ' ' && "\t\n\r\f\u001b".indexOf(character) < 0;
    }

    static Optional<Charset> markedEncoding(byte[] head) {
        String start = new String(head, ISO_8859_1);
        if (start.startsWith("\377\376\0\0") || start.startsWith("\0\0\376\377")) {
            return Optional.of(Charset.forName(head[0] == 0 ? "UTF-32BE" : "UTF-32LE"));
        }
        return start.startsWith("\377\376")
                ? Optional.of(UTF_16LE)
                : start.startsWith("\376\377") ? Optional.of(UTF_16BE) : Optional.empty();
    }

    /** The media type, if the file begins as an image that clients can show. */
    static Optional<String> imageType(byte[] head) {
        String start = new String(head, ISO_8859_1);
        if (start.startsWith("\211PNG\r\n\032\n")) {
            return Optional.of("image/png");
        }
        if (start.startsWith("\377\330\377")) {
            return Optional.of("image/jpeg");
        }
        if (start.startsWith("GIF87a") || start.startsWith("GIF89a")) {
            return Optional.of("image/gif");
        }
        return start.startsWith("RIFF") && start.startsWith("WEBP", 8) ? Optional.of("image/webp") : Optional.empty();
    }
}
