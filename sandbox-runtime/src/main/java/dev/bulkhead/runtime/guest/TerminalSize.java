package dev.bulkhead.runtime.guest;

/** In characters. A size outside 1 to 1000 is taken as the nearest within. */
public record TerminalSize(int columns, int rows) {
    private static final int LARGEST = 1000;

    public TerminalSize {
        columns = Math.max(1, Math.min(LARGEST, columns));
        rows = Math.max(1, Math.min(LARGEST, rows));
    }
}
