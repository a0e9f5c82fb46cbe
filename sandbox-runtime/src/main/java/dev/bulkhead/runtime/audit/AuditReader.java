package dev.bulkhead.runtime.audit;

import dev.bulkhead.runtime.host.LineFile;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The reading end of a state folder's audit log. It takes no lock, and passes over lines that are no record. */
public final class AuditReader {
    private final LogFolder folder;

    public AuditReader(Path state) {
        folder = LogFolder.in(state);
    }

    public Path folder() {
        return folder.path();
    }

    /** Throws a {@link Fault} if nothing has been recorded, which mostly means that the state folder is the wrong one. */
    public void requireLog() throws IOException {
        folder.requireLog();
    }

    /** The matching records whose numbers are above {@code seq}, oldest first. 0 gives them all. */
    public AuditCursor after(long seq, AuditFilter filter) {
        return new AuditCursor(folder, seq, filter);
    }

    /** The newest records that match, oldest first. It reads from the end, and no further back than it must. */
    public List<AuditRecord> last(int count, AuditFilter filter) throws IOException {
        return lastBefore(Long.MAX_VALUE, count, filter);
    }

    /** As {@link #last}, among the records whose numbers are below {@code seq}. */
    public List<AuditRecord> lastBefore(long seq, int count, AuditFilter filter) throws IOException {
        Function<String, Optional<AuditRecord>> sieve = filter.sieve();
        Deque<AuditRecord> found = new ArrayDeque<>();
        List<Path> files = folder.files();
        for (int i = files.size() - 1; i >= 0 && found.size() < count; i--) {
            Path file = files.get(i);
            if (LogFolder.firstSeq(file) >= seq) {
                continue;
            }
            try (LineFile lines = new LineFile(file)) {
                if (!filter.mayMatchIn(FileEnds.of(file))) {
                    continue;
                }
                for (LineFile.Line line =
                                lines.before(seq == Long.MAX_VALUE ? lines.size() : placeAfter(lines, seq - 1));
                        line != null && found.size() < count;
                        line = lines.before(line.start())) {
                    sieve.apply(line.text()).ifPresent(found::addFirst);
                }
            } catch (NoSuchFileException e) {
                // Retention took it, and all before it.
                break;
            }
        }
        return List.copyOf(found);
    }

    /** The number of the newest record, or 0. */
    public long newestSeq() throws IOException {
        return last(1, AuditFilter.ALL).stream().mapToLong(AuditRecord::seq).sum();
    }

    /** Finds by halving where the records above {@code seq} begin, or will. It is always the start of a line. */
    static long placeAfter(LineFile lines, long seq) throws IOException {
        long low = 0;
        long high = lines.size();
        while (low < high) {
            long middle = (low + high) / 2;
            LineFile.Line before = lines.before(middle);
            LineFile.Line line = lines.from(before == null ? 0 : before.end());
            long start = line == null ? middle : line.start();
            ChainedRecord link = null;
            while (line != null && (link = ChainedRecord.parse(line.text())) == null) {
                line = lines.from(line.end());
            }
            if (line != null && link != null && link.seq() <= seq) {
                low = line.end();
            } else {
                high = start;
            }
        }
        return low;
    }
}
