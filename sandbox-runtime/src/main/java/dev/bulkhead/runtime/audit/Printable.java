package dev.bulkhead.runtime.audit;

import java.util.regex.Pattern;

/** Makes a guest's text safe to show: on one line, with nothing that a terminal obeys or that reorders text. */
public final class Printable {
    private static final Pattern PLAIN_WORD = Pattern.compile("[\\p{Alnum}_./:@+~\\[\\]-]+");

    private Printable() {}

    public static String text(String text) {
        StringBuilder shown = new StringBuilder();
        text.codePoints().forEach(c -> shown.append(isVisible(c) ? Character.toString(c) : escape(c)));
        return shown.toString();
    }

    /** In double quotes, which nothing in it can close. YAML reads it back as the text that it was. */
    public static String quoted(String text) {
        return '"' + text(text.replace("\\", "\\\\").replace("\"", "\\\"")) + '"';
    }

    /** Quoted unless it is one plain word, so that it cannot pose as the words around it. */
    public static String word(String text) {
        return PLAIN_WORD.matcher(text).matches() ? text : quoted(text);
    }

    private static boolean isVisible(int c) {
        return switch (Character.getType(c)) {
            case Character.CONTROL,
                    Character.FORMAT,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR,
                    Character.SURROGATE,
                    Character.PRIVATE_USE,
                    Character.UNASSIGNED,
                    Character.INITIAL_QUOTE_PUNCTUATION,
                    Character.FINAL_QUOTE_PUNCTUATION -> false;
            case Character.SPACE_SEPARATOR -> c == ' ';
            default -> true;
        };
    }

    private static String escape(int c) {
        return c == '\n' ? "\\n" : c > 0xFFFF ? String.format("\\U%08x", c) : String.format("\\u%04x", c);
    }
}
