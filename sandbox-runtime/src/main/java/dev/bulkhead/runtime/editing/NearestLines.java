package dev.bulkhead.runtime.editing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.text.Normalizer;
import java.util.BitSet;
import java.util.Locale;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.eclipse.jgit.diff.RawText;

/** Quotes the lines of a file that help to mend an edit which was refused. */
final class NearestLines {
    static final int MOST_PLACES = 5;
    private static final int MOST_LINES = 20;
    private static final int LONGEST_LINE = 300;
    private static final int LONGEST_COMPARED = 8 << 10;
    private static final Pattern UNSEEN = Pattern.compile("[\\s\\p{Z}\\p{Cf}]+");

    private final RawText file;

    /** Some lines, and how many of their groups of three letters the wanted text has too. */
    private record Window(int first, int shared, double likeness) {}

    NearestLines(RawText file) {
        this.file = file;
    }

    /** {@code lines} count from 0, and are those of the first of {@code count} matches. */
    String around(int[] lines, int count) {
        return (count > lines.length ? "The first " + lines.length : "They") + " start here:\n"
                + IntStream.of(lines)
                        .distinct()
                        .mapToObj(line -> quote(line - 1, line + 2))
                        .collect(Collectors.joining("\n--\n"));
    }

    /** {@code wanted} has no CRLF. */
    String like(byte[] wanted) {
        if (file.size() == 0) {
            return "The file is empty. Use write_file.";
        }
        RawText lines = new RawText(wanted);
        BitSet groups = new BitSet();
        int total = 0;
        for (int line = 0; line < lines.size(); line++) {
            total += countGroups(lines, line, group -> {
                groups.set(group);
                return true;
            });
        }
        int height = Math.min(lines.size(), file.size());
        Window best = likest(groups, total, height);
        if (best.shared() == 0 || best.shared() * 4 < total) {
            return "No line is much like it. The file begins:\n" + quote(0, 5);
        }
        int end = best.first() + height;
        int from = height > MOST_LINES ? firstOther(lines, best.first(), end) - 2 : best.first();
        return cause(file.getString(best.first(), end, false), new String(wanted, UTF_8)) + "The nearest lines are:\n"
                + quote(from - 1, Math.min(end, from + MOST_LINES) + 1);
    }

    /** By Dice's coefficient, which a typing error or another indent barely changes. */
    private Window likest(BitSet groups, int total, int height) {
        int[] shared = new int[height];
        int[] own = new int[height];
        int sumShared = 0;
        int sumOwn = 0;
        Window best = new Window(0, 0, 0);
        for (int line = 0; line < file.size(); line++) {
            int slot = line % height;
            sumShared -= shared[slot];
            sumOwn -= own[slot];
            shared[slot] = countGroups(file, line, groups::get);
            own[slot] = countGroups(file, line, group -> true);
            sumShared += shared[slot];
            sumOwn += own[slot];
            double likeness = Math.min(sumShared, total) / (1.0 + total + sumOwn);
            if (line >= height - 1 && likeness > best.likeness()) {
                best = new Window(line - height + 1, sumShared, likeness);
            }
        }
        return best;
    }

    /** Counts the line's runs of three bytes that pass the test, without spaces and in small letters. */
    private static int countGroups(RawText text, int line, IntPredicate test) {
        ByteBuffer bytes = text.getRawString(line);
        int count = 0;
        int group = 0;
        while (bytes.hasRemaining()) {
            int next = bytes.get() & 0xff;
            if (next > ' ') {
                group = (group << 8 | Character.toLowerCase(next)) & 0xffffff;
                count += group > 0xffff && test.test(group) ? 1 : 0;
            }
        }
        return count;
    }

    private int firstOther(RawText wanted, int from, int to) {
        // The first line of the wanted text may be only the end of one.
        return IntStream.range(from + 1, to)
                .filter(line -> !lineAt(line).equals(wanted.getString(line - from)))
                .findFirst()
                .orElse(from);
    }

    private static String cause(String nearest, String wanted) {
        if (wanted.contains("[redacted ") && nearest.contains("[redacted ")) {
            return "The file holds a secret where it shows as redacted. Choose text that leaves that out. ";
        }
        if (nearest.contains("\r") && !nearest.contains("\n")) {
            return "The file ends its lines with a bare \\r, which \\n does not match. Write \\r for it. ";
        }
        return Math.max(nearest.length(), wanted.length()) <= LONGEST_COMPARED
                        && loosely(nearest).contains(loosely(wanted))
                ? "It differs from the file only in white space, letter case or Unicode form. "
                : "";
    }

    private static String loosely(String text) {
        return UNSEEN.matcher(Normalizer.normalize(text, Normalizer.Form.NFKC))
                .replaceAll("")
                .toLowerCase(Locale.ROOT);
    }

    private String quote(int from, int to) {
        return IntStream.range(Math.max(0, from), Math.min(to, file.size()))
                .mapToObj(line -> (line + 1) + "|" + clip(lineAt(line)))
                .collect(Collectors.joining("\n"));
    }

    private String lineAt(int line) {
        String text = file.getString(line);
        return text.endsWith("\r") ? text.substring(0, text.length() - 1) : text;
    }

    private static String clip(String line) {
        return line.codePointCount(0, line.length()) <= LONGEST_LINE
                ? line
                : line.substring(0, line.offsetByCodePoints(0, LONGEST_LINE)) + "[cut]";
    }
}
