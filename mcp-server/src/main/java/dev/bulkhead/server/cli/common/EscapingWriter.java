package dev.bulkhead.server.cli.common;

import java.io.IOException;
import java.io.Writer;

/**
 * Spells out what a terminal would obey, and what reorders text. Lines and tabs stay. The escapes are JSON's, so JSON
 * that is copied from the screen means what it did.
 */
final class EscapingWriter extends Writer {
    private final Writer terminal;
    private boolean afterReturn;

    EscapingWriter(Writer terminal) {
        this.terminal = terminal;
    }

    @Override
    public void write(char[] text, int offset, int length) throws IOException {
        for (int i = offset; i < offset + length; i++) {
            char next = text[i];
            // A carriage return may only end a line. Elsewhere it lets later text cover what came before.
            if (afterReturn && next != '\n') {
                escape('\r');
            }
            afterReturn = next == '\r';
            if (!isObeyed(next)) {
                terminal.write(next);
            } else if (!afterReturn) {
                escape(next);
            }
        }
    }

    private static boolean isObeyed(char c) {
        return (Character.isISOControl(c) && c != '\n' && c != '\t')
                // The separators of lines and paragraphs, and the embeddings, overrides and isolates of direction.
                || (c >= 0x2028 && c <= 0x202E)
                || (c >= 0x2066 && c <= 0x2069);
    }

    private void escape(char c) throws IOException {
        terminal.write(c == '\r' ? "\\r" : String.format("\\u%04x", (int) c));
    }

    @Override
    public void flush() throws IOException {
        terminal.flush();
    }

    @Override
    public void close() throws IOException {
        terminal.close();
    }
}
