package dev.bulkhead.policy.yaml;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CoderResult;
import java.nio.charset.CodingErrorAction;
import java.nio.charset.StandardCharsets;

/** Turns a file's bytes into text, whichever way an editor saved it. */
final class TextDecoder {
    private TextDecoder() {}

    static String decode(byte[] bytes) {
        Charset charset = charsetOf(bytes);
        CharBuffer decoded = CharBuffer.allocate(bytes.length);
        CoderResult result = charset.newDecoder()
                .onMalformedInput(CodingErrorAction.REPORT)
                .decode(ByteBuffer.wrap(bytes), decoded, true);
        String text = decoded.flip().toString().replace("\r\n", "\n").replace('\r', '\n');
        if (result.isError()) {
            throw new DocumentException(
                    lineAt(text, text.length()), "is not valid " + charset.name() + ". Save the file as UTF-8");
        }
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (Character.isISOControl(c) && c != '\n' && c != '\t') {
                throw new DocumentException(
                        lineAt(text, i),
                        String.format(
                                "has the control character U+%04X. Remove it, and save the file as plain UTF-8 text",
                                (int) c));
            }
        }
        return text.startsWith("\uFEFF") ? text.substring(1) : text;
    }

    /** YAML 1.2, section 5.2: the byte order mark, or else the zero bytes of a first ASCII character. */
    private static Charset charsetOf(byte[] bytes) {
        int start = bytes.length < 4 ? -1 : ByteBuffer.wrap(bytes).getInt();
        if (start == 0xFEFF || (start & 0xFFFFFF00) == 0) {
            return Charset.forName("UTF-32BE");
        }
        if (start == 0xFFFE0000 || (start & 0x00FFFFFF) == 0) {
            return Charset.forName("UTF-32LE");
        }
        int first = start >>> 16;
        if (first == 0xFEFF || (first & 0xFF00) == 0) {
            return StandardCharsets.UTF_16BE;
        }
        return first == 0xFFFE || (first & 0x00FF) == 0 ? StandardCharsets.UTF_16LE : StandardCharsets.UTF_8;
    }

    private static int lineAt(String text, int index) {
        return 1 + (int) text.chars().limit(index).filter(c -> c == '\n').count();
    }
}
