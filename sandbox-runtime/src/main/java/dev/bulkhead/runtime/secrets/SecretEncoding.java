package dev.bulkhead.runtime.secrets;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;

/** One way in which a secret's value can appear in text. */
final class SecretEncoding {
    static final int NO_MATCH = -1;
    /** The text ends before the answer is known. */
    static final int UNDECIDED = -2;

    private static final int SHORTEST_BASE64 = 5;
    /** A line break counts as wrapping only this far in, or many whole lines of a stream would be held back. */
    private static final int BEFORE_WRAP = 8;

    private static final String ESCAPE_LETTERS = "\"\\/bfnrt";
    private static final String ESCAPED = "\"\\/\b\f\n\r\t";

    private enum Kind {
        LITERAL,
        /** Any byte may be written as a URL or JSON escape, since encoders differ in which they pick. */
        ESCAPED,
        /** As ESCAPED, in either alphabet, and wrapped into lines. */
        BASE64
    }

    private final String secretName;
    private final byte[] bytes;
    private final Kind kind;

    private SecretEncoding(String secretName, byte[] bytes, Kind kind) {
        this.secretName = secretName;
        this.bytes = bytes;
        this.kind = kind;
    }

    static List<SecretEncoding> allOf(String name, byte[] value) {
        List<SecretEncoding> all = new ArrayList<>(
                List.of(new SecretEncoding(name, value, Kind.LITERAL), new SecretEncoding(name, value, Kind.ESCAPED)));
        for (int shift = 0; shift < 3; shift++) {
            byte[] shifted = new byte[shift + value.length];
            System.arraycopy(value, 0, shifted, shift, value.length);
            byte[] encoded = Base64.getEncoder().withoutPadding().encode(shifted);
            // The characters at either end also hold bits of the neighbouring bytes.
            int start = (shift * 8 + 5) / 6;
            int end = shifted.length * 8 / 6;
            if (end - start >= SHORTEST_BASE64) {
                all.add(new SecretEncoding(name, Arrays.copyOfRange(encoded, start, end), Kind.BASE64));
                all.add(new SecretEncoding(name, Arrays.copyOfRange(encoded, start, encoded.length), Kind.BASE64));
            }
            if (end - start >= 3 * BEFORE_WRAP) {
                all.add(new SecretEncoding(name, Arrays.copyOfRange(encoded, start + BEFORE_WRAP, end), Kind.BASE64));
            }
        }
        return all;
    }

    String secretName() {
        return secretName;
    }

    boolean canStartWith(int first) {
        return same(first, bytes[0] & 0xFF) || (kind != Kind.LITERAL && (first == '%' || first == '\\'));
    }

    /** Where a match that starts at {@code start} ends, or NO_MATCH, or UNDECIDED if more text may follow. */
    int match(byte[] text, int start, int end, boolean more) {
        int at = start;
        for (int i = 0; i < bytes.length; i++) {
            if (kind == Kind.BASE64 && i >= BEFORE_WRAP) {
                at += at < end && text[at] == '\r' ? 1 : 0;
                at += at < end && text[at] == '\n' ? 1 : 0;
            }
            if (at == end) {
                return more ? UNDECIDED : NO_MATCH;
            }
            int wanted = bytes[i] & 0xFF;
            int afterEscape = kind == Kind.LITERAL ? NO_MATCH : escape(text, at, end, wanted);
            if (afterEscape == UNDECIDED && more) {
                return UNDECIDED;
            }
            if (afterEscape < 0 && !same(text[at] & 0xFF, wanted)) {
                return NO_MATCH;
            }
            at = afterEscape < 0 ? at + 1 : afterEscape;
        }
        return at;
    }

    private boolean same(int found, int wanted) {
        return found == wanted
                || (kind == Kind.ESCAPED && wanted == ' ' && found == '+')
                || (kind == Kind.BASE64 && ((wanted == '+' && found == '-') || (wanted == '/' && found == '_')));
    }

    private static int escape(byte[] text, int at, int end, int wanted) {
        if (text[at] == '%') {
            return hex(text, at + 1, end, wanted, 2);
        }
        if (text[at] != '\\') {
            return NO_MATCH;
        }
        if (at + 1 == end) {
            return UNDECIDED;
        }
        if (text[at + 1] == 'u') {
            return hex(text, at + 2, end, wanted, 4);
        }
        int letter = ESCAPE_LETTERS.indexOf(text[at + 1]);
        return letter >= 0 && ESCAPED.charAt(letter) == wanted ? at + 2 : NO_MATCH;
    }

    private static int hex(byte[] text, int start, int end, int wanted, int digits) {
        for (int i = 0; i < digits; i++) {
            if (start + i == end) {
                return UNDECIDED;
            }
            if (Character.digit(text[start + i], 16) != ((wanted >> (4 * (digits - 1 - i))) & 0xF)) {
                return NO_MATCH;
            }
        }
        return start + digits;
    }
}
