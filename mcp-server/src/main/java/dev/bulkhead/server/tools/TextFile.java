package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.GuestPath;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Arrays;

/** A whole file as the text that read_file shows, and the way back to its bytes. */
record TextFile(GuestPath path, Charset charset, boolean marked, String text) {
    private static final String BOM = "\uFEFF";

    static TextFile decode(GuestPath path, byte[] bytes) {
        byte[] head = Arrays.copyOf(bytes, Math.min(bytes.length, FilePage.HEAD));
        FilePage page = FilePage.decode(head, bytes, bytes.length, true);
        if (page.encoding().equals("base64")) {
            throw Arguments.invalid(path + " is binary, or text in an encoding that cannot be told: it is not UTF-8,"
                    + " UTF-16 or UTF-32 with a BOM, or windows-1252. Change it with execute or write_file.");
        }
        boolean marked =
                FilePage.markedEncoding(head).isPresent() || page.content().startsWith(BOM);
        return new TextFile(path, Charset.forName(page.encoding()), marked, page.content());
    }

    byte[] inUtf8() {
        return text.getBytes(UTF_8);
    }

    boolean isGuessed() {
        return !marked && !charset.equals(UTF_8);
    }

    /** Another text, as this file would hold it. */
    byte[] encode(byte[] inUtf8) {
        String other = new String(inUtf8, UTF_8);
        CharBuffer rest = CharBuffer.wrap(marked && !other.startsWith(BOM) ? BOM + other : other);
        try {
            ByteBuffer encoded = charset.newEncoder().encode(rest);
            byte[] bytes = new byte[encoded.remaining()];
            encoded.get(bytes);
            return bytes;
        } catch (CharacterCodingException e) {
            throw Arguments.invalid(String.format(
                    "new_text has U+%04X, which %s cannot hold, since it is not UTF-8 and was taken for %s. Nothing was"
                            + " changed. Leave that character out, or convert the file first with iconv in execute.",
                    Character.codePointAt(rest, 0), path, charset));
        }
    }
}
