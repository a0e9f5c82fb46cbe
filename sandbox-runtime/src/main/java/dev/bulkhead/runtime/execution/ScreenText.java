package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.secrets.Redactor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a terminal's output into the text that is new on its screen. That is everything from the first line that has
 * changed, with the lines that have scrolled off since, or else the whole screen of a full-screen program.
 */
final class ScreenText implements Screen.Listener {
    private static final Pattern LAST_WORD = Pattern.compile("(?<!\\S)\\S++\\z");

    private final Screen screen = new Screen(this);
    private final Optional<Redactor> redactor;
    private final Consumer<String> text;
    private final Consumer<String> keyboard;

    /** The rows as they were last told, from the top of the screen. */
    private List<ScreenRow> told = new ArrayList<>();

    private List<ScreenRow> toldOfOrdinaryScreen = new ArrayList<>();

    /** The last new row that has scrolled off. How it ends depends on whether the next goes on from it. */
    private @Nullable ScreenRow unended;

    private boolean midLine;
    private boolean untold;

    ScreenText(Optional<Redactor> redactor, Consumer<String> text, Consumer<String> keyboard) {
        this.redactor = redactor;
        this.text = text;
        this.keyboard = keyboard;
    }

    void draw(CharSequence output) {
        screen.draw(output);
    }

    @Override
    public void scrolledOff(ScreenRow row) {
        boolean known = !told.isEmpty() && told.remove(0).showsSameAs(row);
        if (unended != null || !known) {
            emit(unended == null ? "" : ended(unended, row));
            unended = row;
        }
    }

    private static String ended(ScreenRow row, ScreenRow next) {
        return next.continued() ? row.text() : row.text().stripTrailing() + "\n";
    }

    @Override
    public void switching() {
        if (screen.isAlternate()) {
            told = toldOfOrdinaryScreen;
        } else {
            tell(true);
            toldOfOrdinaryScreen = told;
            told = new ArrayList<>();
        }
    }

    @Override
    public void answer(String keys) {
        keyboard.accept(keys);
    }

    boolean hasNews() {
        return untold || unended != null || firstChanged(screen.rows()).isPresent();
    }

    boolean isCursorInsideLine() {
        return screen.cursorColumn() > 0;
    }

    private OptionalInt firstChanged(List<ScreenRow> rows) {
        return IntStream.range(0, rows.size())
                .filter(row -> row < told.size()
                        ? !rows.get(row).showsSameAs(told.get(row))
                        : row < rows.size() - 1 || !rows.get(row).text().isBlank())
                .findFirst();
    }

    /** Ends a report. Unless the output is {@code settled}, the word at the cursor could be the start of a secret. */
    void report(boolean settled) {
        tell(settled || redactor.isEmpty());
        untold = false;
        midLine = false;
    }

    private void tell(boolean withLastWord) {
        List<ScreenRow> rows = screen.rows();
        if (!withLastWord) {
            blankWordAtCursor(rows);
        }
        OptionalInt changed = firstChanged(rows);
        if (unended == null && changed.isEmpty()) {
            return;
        }
        int first = unended != null || screen.isAlternate() ? 0 : changed.getAsInt();
        while (first > 0 && rows.get(first).continued()) {
            first--;
        }
        StringBuilder news = new StringBuilder(unended == null ? "" : ended(unended, rows.get(0)));
        for (int row = first; row < rows.size() - 1; row++) {
            news.append(splitsSecret(rows, row) ? rows.get(row).text() : ended(rows.get(row), rows.get(row + 1)));
        }
        String last = rows.get(rows.size() - 1).text();
        // A prompt keeps the blank that follows it.
        int cursor = screen.cursorRow() == rows.size() - 1 ? screen.cursorColumn() : 0;
        int blanks = last.length() - last.stripTrailing().length();
        news.append(last, 0, last.length() - Math.min(blanks, Screen.SIZE.columns() - cursor));
        emit(news.toString());
        midLine = !news.toString().endsWith("\n");
        unended = null;
        told = rows;
        if (last.isBlank()) {
            told.remove(told.size() - 1);
        }
    }

    private void blankWordAtCursor(List<ScreenRow> rows) {
        for (int row = screen.cursorRow(); row >= 0; row--) {
            ScreenRow old = rows.get(row);
            String kept = LAST_WORD
                    .matcher(row == screen.cursorRow() ? old.text().stripTrailing() : old.text())
                    .replaceFirst("");
            rows.set(row, new ScreenRow(kept, old.continued()));
            if (!kept.isEmpty() || !old.continued()) {
                return;
            }
        }
    }

    /** Editors break long lines themselves. Rows are joined again where that would hide a secret from redaction. */
    private boolean splitsSecret(List<ScreenRow> rows, int row) {
        if (redactor.isEmpty() || rows.get(row).text().endsWith(" ")) {
            return false;
        }
        String above = joined(rows.subList(0, row + 1));
        String below = joined(rows.subList(row + 1, rows.size()));
        UnaryOperator<String> redact = redactor.get()::redact;
        return !redact.apply(above + below).equals(redact.apply(above) + redact.apply(below));
    }

    private static String joined(List<ScreenRow> rows) {
        return rows.stream().map(ScreenRow::text).collect(Collectors.joining());
    }

    private void emit(String news) {
        text.accept(midLine ? "\n" + news : news);
        midLine = false;
        untold = true;
    }

    /** For {@link #load}, after a {@link #report}. */
    String save() {
        return screen.redrawing();
    }

    void load(String saved) {
        screen.draw(saved);
        told = screen.rows();
        if (told.get(told.size() - 1).text().isBlank()) {
            told.remove(told.size() - 1);
        }
        untold = false;
    }
}
