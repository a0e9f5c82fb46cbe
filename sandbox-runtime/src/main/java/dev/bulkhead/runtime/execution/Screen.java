package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.TerminalSize;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jline.terminal.Size;
import org.jline.utils.ScreenTerminal;
import org.jline.utils.WCWidth;

/**
 * What a terminal shows. JLine emulates it. This adds what that leaves out: which rows are one line, combining marks,
 * and whether a program has the whole screen to itself. It is for one thread at a time.
 */
final class Screen {
    static final TerminalSize SIZE = new TerminalSize(120, 40);

    private static final int COLUMNS = SIZE.columns();
    private static final int ROWS = SIZE.rows();
    private static final String ALTERNATE = "\033[?1049";
    private static final int LONGEST_CLUSTER = 16;
    private static final long[] NO_CELLS = {};

    interface Listener {
        /** The top row has left the ordinary screen. */
        void scrolledOff(ScreenRow row);

        /** Comes before a change between the ordinary screen and that of a full-screen program. */
        void switching();

        /** The terminal's answer to a program that has asked it something, such as where the cursor is. */
        void answer(String keys);
    }

    private final ScreenTerminal emulator = new ScreenTerminal(COLUMNS, ROWS);
    private final Listener listener;
    private final int[] cursor = new int[2];

    /** Rows and cells are numbered from the first that there ever was. The alternate screen's come before that. */
    private final NavigableSet<Long> continuedRows = new TreeSet<>();

    private final NavigableMap<Long, String> clusters = new TreeMap<>();
    private long scrolled;
    private long lastCell;
    private int lastCharacter = ' ';
    private boolean alternate;

    /** How much of {@link #ALTERNATE} the last characters were. */
    private int matched;

    Screen(Listener listener) {
        this.listener = listener;
        // JLine's own tab stops are a column short.
        emulator.write("\033[3g" + "\033[8C\033H".repeat(COLUMNS / 8 - 1) + "\r");
    }

    void draw(CharSequence output) {
        output.codePoints().forEach(this::draw);
    }

    private void draw(int character) {
        if (character > '~' && WCWidth.wcwidth(character) <= 0) {
            combine(character);
            return;
        }
        if (matched == ALTERNATE.length() && character == (alternate ? 'l' : 'h')) {
            listener.switching();
            alternate = !alternate;
            clusters.headMap(0L).clear();
        }
        matched = character == '\033'
                ? 1
                : matched < ALTERNATE.length() && character == ALTERNATE.charAt(matched) ? matched + 1 : 0;
        int column = cursor[0];
        long row = top() + cursor[1];
        try {
            emulator.write(Character.toString(character));
        } catch (RuntimeException absurdNumber) {
            // This cancels the sequence.
            emulator.write("\030");
        }
        if (emulator.getColumns() != COLUMNS) {
            // A program has asked for 80 or 132 columns.
            emulator.setSize(Size.of(COLUMNS, ROWS));
        }
        takeScrolledRows();
        emulator.dump(NO_CELLS, 0, 0, 0, 0, cursor);
        if (character >= ' ') {
            noteWhereItWent(character, column, row);
        }
        String answer = emulator.read();
        if (!answer.isEmpty()) {
            listener.answer(answer);
        }
    }

    private void noteWhereItWent(int character, int column, long row) {
        boolean wrapped = column == COLUMNS - 1 && top() + cursor[1] == row + 1 && cursor[0] > 0 && cursor[0] <= 2;
        if (wrapped && !alternate) {
            continuedRows.add(row + 1);
        } else if (column == 0 && cursor[0] > 0) {
            continuedRows.remove(row);
        }
        if (wrapped || cursor[0] > column || column == COLUMNS - 1) {
            lastCell = wrapped ? (row + 1) * COLUMNS : row * COLUMNS + column;
            lastCharacter = character;
            clusters.remove(lastCell);
        }
    }

    /** Other characters without a width show nothing. */
    private void combine(int mark) {
        String cluster = clusters.getOrDefault(lastCell, Character.toString(lastCharacter));
        int kind = Character.getType(mark);
        if ((kind == Character.NON_SPACING_MARK || kind == Character.ENCLOSING_MARK)
                && cluster.length() < LONGEST_CLUSTER) {
            clusters.put(lastCell, cluster + Character.toString(mark));
        }
    }

    private void takeScrolledRows() {
        if (emulator.getHistorySize() == 0) {
            return;
        }
        for (long[] cells : alternate ? List.<long[]>of() : emulator.getHistory()) {
            listener.scrolledOff(row(cells, 0, scrolled));
            continuedRows.remove(scrolled++);
        }
        clusters.subMap(0L, scrolled * COLUMNS).clear();
        emulator.write("\033[3J");
    }

    private long top() {
        return alternate ? -ROWS : scrolled;
    }

    private ScreenRow row(long[] cells, int from, long number) {
        StringBuilder text = new StringBuilder(COLUMNS);
        for (int column = 0; column < COLUMNS; column++) {
            int character = ScreenTerminal.cellCodePoint(cells[from + column]);
            String cluster = clusters.isEmpty() ? null : clusters.get(number * COLUMNS + column);
            if (cluster != null && cluster.codePointAt(0) == character) {
                text.append(cluster);
            } else if (character != 0) {
                // The second half of a wide character is a zero.
                text.appendCodePoint(character);
            }
        }
        return new ScreenRow(text.toString(), continuedRows.contains(number));
    }

    /** Down to the cursor, or to the last row that is not blank. */
    List<ScreenRow> rows() {
        long[] cells = new long[COLUMNS * ROWS];
        emulator.dump(cells, cursor);
        List<ScreenRow> rows = new ArrayList<>();
        for (int row = 0; row < ROWS; row++) {
            rows.add(row(cells, row * COLUMNS, top() + row));
        }
        while (rows.size() - 1 > cursor[1] && rows.get(rows.size() - 1).text().isBlank()) {
            rows.remove(rows.size() - 1);
        }
        return rows;
    }

    int cursorColumn() {
        return cursor[0];
    }

    int cursorRow() {
        return cursor[1];
    }

    boolean isAlternate() {
        return alternate;
    }

    /** The output that makes a new screen show the same. */
    String redrawing() {
        StringBuilder output = new StringBuilder(alternate ? ALTERNATE + "h" : "");
        List<ScreenRow> rows = rows();
        for (int row = 0; row < rows.size(); row++) {
            output.append(row == 0 || rows.get(row).continued() ? "" : "\r\n")
                    .append(rows.get(row).text());
        }
        return output + "\033[" + (cursor[1] + 1) + ";" + (cursor[0] + 1) + "H";
    }
}
