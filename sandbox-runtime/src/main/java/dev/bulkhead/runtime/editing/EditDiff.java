package dev.bulkhead.runtime.editing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.ArrayList;
import java.util.List;
import org.eclipse.jgit.diff.DiffFormatter;
import org.eclipse.jgit.diff.Edit;
import org.eclipse.jgit.diff.EditList;
import org.eclipse.jgit.diff.HistogramDiff;
import org.eclipse.jgit.diff.RawText;
import org.eclipse.jgit.diff.RawTextComparator;
import org.eclipse.jgit.diff.Subsequence;
import org.eclipse.jgit.diff.SubsequenceComparator;

/** The unified diff of an edit. The places are known, so only their lines are compared. */
final class EditDiff {
    static final int MOST_CHANGES = 200;

    /** A longer change shows as all its old lines and then all its new ones. */
    private static final int MOST_LINES_COMPARED = 2000;

    private EditDiff() {}

    /** Turns ranges of bytes into the ranges of lines that they touch, and joins those that share a line. */
    static List<Edit> inLines(byte[] before, byte[] after, List<Edit> inBytes) {
        LineCounter a = new LineCounter(before);
        LineCounter b = new LineCounter(after);
        List<Edit> changes = new ArrayList<>();
        for (Edit bytes : inBytes) {
            int beginA = a.lineAt(bytes.getBeginA());
            int beginB = b.lineAt(bytes.getBeginB());
            if (!changes.isEmpty() && changes.get(changes.size() - 1).getEndA() > beginA) {
                Edit last = changes.remove(changes.size() - 1);
                beginA = last.getBeginA();
                beginB = last.getBeginB();
            }
            changes.add(new Edit(beginA, a.lineAt(bytes.getEndA()) + 1, beginB, b.lineAt(bytes.getEndB()) + 1));
        }
        return changes;
    }

    static String of(String name, RawText before, RawText after, List<Edit> changes) throws IOException {
        EditList edits = new EditList();
        for (Edit change : changes.subList(0, Math.min(changes.size(), MOST_CHANGES))) {
            // A place at the very end of a text is on no line.
            Edit lines = new Edit(
                    change.getBeginA(),
                    Math.min(change.getEndA(), before.size()),
                    change.getBeginB(),
                    Math.min(change.getEndB(), after.size()));
            if (lines.getLengthA() + lines.getLengthB() > MOST_LINES_COMPARED) {
                edits.add(lines);
            } else {
                Subsequence<RawText> a = Subsequence.a(before, lines);
                Subsequence<RawText> b = Subsequence.b(after, lines);
                edits.addAll(Subsequence.toBase(
                        new HistogramDiff().diff(new SubsequenceComparator<>(RawTextComparator.DEFAULT), a, b), a, b));
            }
        }
        ByteArrayOutputStream hunks = new ByteArrayOutputStream();
        try (DiffFormatter formatter = new DiffFormatter(hunks)) {
            formatter.format(edits, before, after);
        }
        String oneLine = name.replace("\n", "\\n");
        return "--- " + oneLine + "\n+++ " + oneLine + "\n" + hunks.toString(UTF_8);
    }

    /** At most so many bytes, in whole lines unless that would cost over half of them. */
    static String cut(String diff, int longest) {
        CharBuffer rest = CharBuffer.wrap(diff);
        if (!UTF_8.newEncoder().encode(rest, ByteBuffer.allocate(longest), true).isOverflow()) {
            return diff;
        }
        int lineEnd = diff.lastIndexOf('\n', rest.position() - 1) + 1;
        return diff.substring(0, lineEnd > rest.position() / 2 ? lineEnd : rest.position());
    }
}
