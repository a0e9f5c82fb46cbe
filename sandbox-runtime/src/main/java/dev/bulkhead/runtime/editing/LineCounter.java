package dev.bulkhead.runtime.editing;

/** Finds the lines of places in a text, in one pass. The places must be asked for in order. */
final class LineCounter {
    private final byte[] text;
    private int line;
    private int previousEnd;
    private int end;

    LineCounter(byte[] text) {
        this.text = text;
        end = endFrom(0);
    }

    /** Counts from 0. */
    int lineAt(int offset) {
        while (end < offset) {
            line++;
            previousEnd = end;
            end = endFrom(end + 1);
        }
        return line;
    }

    /** Where the place's line has its LF, or else the line before it. 0 if the text has none. */
    int lineEndNear(int offset) {
        lineAt(offset);
        return end < text.length ? end : previousEnd;
    }

    private int endFrom(int start) {
        int at = start;
        while (at < text.length && text[at] != '\n') {
            at++;
        }
        return at;
    }
}
