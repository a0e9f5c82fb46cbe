package dev.bulkhead.runtime.execution;

/**
 * One row of a screen.
 *
 * @param text with its blanks, to the last column
 * @param continued whether it goes on from the row above, which had no room for it
 */
record ScreenRow(String text, boolean continued) {
    boolean showsSameAs(ScreenRow other) {
        return text.stripTrailing().equals(other.text.stripTrailing());
    }
}
