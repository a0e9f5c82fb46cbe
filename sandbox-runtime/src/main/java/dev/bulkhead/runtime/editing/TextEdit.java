package dev.bulkhead.runtime.editing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.secrets.Redactor;
import io.netty.buffer.search.AbstractSearchProcessorFactory;
import io.netty.buffer.search.SearchProcessor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.eclipse.jgit.diff.Edit;
import org.eclipse.jgit.diff.RawText;
import org.eclipse.jgit.util.IntList;

/** One request to replace text. Either kind of line end in it matches either kind in the file. */
public final class TextEdit {
    /** The most bytes of a text, before an edit and after it. */
    public static final int LARGEST = 16 << 20;

    private final byte[] oldText;
    private final byte[] newText;
    private final boolean all;
    private final Optional<Redactor> redactor;

    /** {@code diff} has no secrets. It is not {@code whole} if it met a limit. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
    public record Edited(byte[] text, int replacements, String diff, boolean whole) {}

    /** Where each match starts and ends in the text, in order. They may overlap. */
    private record Matches(IntList starts, IntList ends) {}

    /** Throws a {@link Fault} for a request that could change no file. */
    public TextEdit(String oldText, String newText, boolean all, Optional<Redactor> redactor) {
        this.oldText = oldText.replace("\r\n", "\n").getBytes(UTF_8);
        this.newText = newText.replace("\r\n", "\n").getBytes(UTF_8);
        this.all = all;
        this.redactor = redactor;
        if (oldText.isEmpty()) {
            throw invalid("old_text is empty. To insert text, give a line beside the place in both texts."
                    + " To make a file or add to its end, use write_file.");
        }
        if (Arrays.equals(this.oldText, this.newText)) {
            throw invalid(
                    oldText.equals(newText)
                            ? "old_text and new_text are the same, so there is nothing to change."
                            : "old_text and new_text differ only in their line ends, and an edit keeps the file's."
                                    + " To convert them, use write_file or execute.");
        }
        if (Math.max(this.oldText.length, this.newText.length) > LARGEST) {
            throw tooLarge("old_text or new_text has");
        }
    }

    /** Throws a {@link Fault}, with the nearest lines, unless the old text stands once or all are to be replaced. */
    public Edited apply(String name, byte[] text, int longestDiff) throws IOException {
        Matches matches = find(text);
        int count = matches.starts().size();
        if (count == 0) {
            throw invalid("old_text was not found in " + name + ", and nothing was changed. "
                    + new NearestLines(shown(text)).like(oldText));
        }
        if (count > 1 && !all) {
            LineCounter lines = new LineCounter(text);
            int[] places = IntStream.range(0, Math.min(count, NearestLines.MOST_PLACES))
                    .map(i -> lines.lineAt(matches.starts().get(i)))
                    .toArray();
            throw invalid("old_text matches " + count + " times in " + name + ", and nothing was changed. Add lines"
                    + " around it until it matches once, or set replace_all. "
                    + new NearestLines(shown(text)).around(places, count));
        }
        return replace(name, text, matches, longestDiff);
    }

    private Matches find(byte[] text) {
        SearchProcessor search = AbstractSearchProcessorFactory.newKmpSearchProcessorFactory(oldText)
                .newSearchProcessor();
        BitSet secret = redactor.map(known -> known.find(text)).orElseGet(BitSet::new);
        Matches matches = new Matches(new IntList(), new IntList());
        int start = 0;
        int seen = 0;
        for (int end = 0; end < text.length; ) {
            end = next(text, end);
            if (++seen > oldText.length) {
                start = next(text, start);
            }
            // If a part of a secret could match, a caller could guess it a letter at a time, or split it to read it.
            if (endsMatch(search, text[end - 1]) && !cuts(secret, start) && !cuts(secret, end)) {
                matches.starts().add(start);
                matches.ends().add(end);
            }
        }
        return matches;
    }

    private static boolean endsMatch(SearchProcessor search, byte next) {
        try {
            return !search.process(next);
        } catch (Exception e) {
            throw new IllegalStateException("this search only looks up a table", e);
        }
    }

    private static boolean cuts(BitSet secret, int at) {
        return at > 0 && secret.get(at - 1) && secret.get(at);
    }

    /** Steps over one byte, or over CRLF. */
    private static int next(byte[] text, int at) {
        return at + (text[at] == '\r' && at + 1 < text.length && text[at + 1] == '\n' ? 2 : 1);
    }

    private static int previous(byte[] text, int at) {
        return at - (endsCrlf(text, at - 1) ? 2 : 1);
    }

    private static boolean endsCrlf(byte[] text, int at) {
        return at > 0 && text[at] == '\n' && text[at - 1] == '\r';
    }

    private Edited replace(String name, byte[] text, Matches matches, int longestDiff) throws IOException {
        // What both texts begin and end with stays as the file has it, which counts where line ends are mixed.
        int head = Arrays.mismatch(oldText, newText);
        int tail = 0;
        while (head + tail < Math.min(oldText.length, newText.length)
                && oldText[oldText.length - 1 - tail] == newText[newText.length - 1 - tail]) {
            tail++;
        }
        byte[] withLf = Arrays.copyOfRange(newText, head, newText.length - tail);
        byte[] withCrlf = new String(withLf, ISO_8859_1).replace("\n", "\r\n").getBytes(ISO_8859_1);

        ByteArrayOutputStream out = new ByteArrayOutputStream(text.length);
        LineCounter lines = new LineCounter(text);
        List<Edit> changes = new ArrayList<>();
        int replacements = 0;
        int copied = 0;
        int matched = 0;
        for (int i = 0; i < matches.starts().size(); i++) {
            int start = matches.starts().get(i);
            if (start < matched) {
                continue;
            }
            matched = matches.ends().get(i);
            int end = matched;
            for (int step = 0; step < head; step++) {
                start = next(text, start);
            }
            for (int step = 0; step < tail; step++) {
                end = previous(text, end);
            }
            out.write(text, copied, start - copied);
            byte[] fresh = endsCrlf(text, lines.lineEndNear(start)) ? withCrlf : withLf;
            if (replacements++ <= EditDiff.MOST_CHANGES) {
                changes.add(new Edit(start, end, out.size(), out.size() + fresh.length));
            }
            out.writeBytes(fresh);
            copied = end;
            if (out.size() > LARGEST) {
                break;
            }
        }
        out.write(text, copied, text.length - copied);
        if (out.size() > LARGEST) {
            throw tooLarge(name + " would have");
        }
        byte[] edited = out.toByteArray();
        String diff = EditDiff.of(name, shown(text), shown(edited), EditDiff.inLines(text, edited, changes));
        String cut = EditDiff.cut(diff, longestDiff);
        return new Edited(
                edited, replacements, cut, cut.length() == diff.length() && replacements <= EditDiff.MOST_CHANGES);
    }

    private RawText shown(byte[] text) {
        return new RawText(
                redactor.map(known -> known.redactLines(text, 0, text.length)).orElse(text));
    }

    /** {@code subject} ends with its verb. */
    public static Fault tooLarge(String subject) {
        return new Fault(
                Fault.Code.LIMIT_REACHED,
                subject + " over " + (LARGEST >> 20) + " MiB, which is the limit for an edit. Nothing was changed."
                        + " Change it with execute.");
    }

    private static Fault invalid(String message) {
        return new Fault(Fault.Code.INVALID_ARGUMENT, message);
    }
}
