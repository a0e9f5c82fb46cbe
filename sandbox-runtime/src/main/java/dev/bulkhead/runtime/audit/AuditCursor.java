package dev.bulkhead.runtime.audit;

import dev.bulkhead.runtime.host.LineFile;
import dev.bulkhead.runtime.host.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the log forwards, for one thread. At the end it can be asked again, and then gives what has been added. */
public final class AuditCursor implements AutoCloseable {
    private final LogFolder folder;
    private final AuditFilter filter;
    private final Function<String, Optional<AuditRecord>> sieve;

    /** Where a newly opened file is entered. */
    private long seq;

    private @Nullable Path file;
    private @Nullable Object inode;
    private @Nullable LineFile lines;
    private long place;
    private String lastLine = "";

    AuditCursor(LogFolder folder, long seq, AuditFilter filter) {
        this.folder = folder;
        this.seq = seq;
        this.filter = filter;
        sieve = filter.sieve();
    }

    /** Empty if there is no further match for now. It never waits. */
    public Optional<AuditRecord> next() throws IOException {
        do {
            LineFile.Line line;
            while (lines != null && (line = lines.from(place)) != null) {
                place = line.end();
                lastLine = line.text();
                Optional<AuditRecord> record = sieve.apply(lastLine);
                if (record.isPresent()) {
                    return record;
                }
            }
        } while (moveOn());
        return Optional.empty();
    }

    /** Puts what has been read on disk, so that no power cut can take back a record that has been passed on. */
    public void sync() throws IOException {
        if (file != null && Files.exists(file)) {
            PrivateFiles.sync(file);
        }
    }

    /** Whether there may be more to read. */
    private boolean moveOn() throws IOException {
        List<Path> files = folder.files();
        // Asked after the listing: a file that has a successor by now is complete.
        if (lines != null && lines.from(place) != null) {
            return true;
        }
        ChainedRecord last = ChainedRecord.parse(lastLine);
        seq = last == null ? seq : Math.max(seq, last.seq());
        try {
            Path current = file;
            if (current != null && lines != null && files.contains(current) && wasReplaced(current)) {
                open(current);
                return true;
            }
            for (int i = 0; i < files.size(); i++) {
                Path next = files.get(i);
                boolean newest = i == files.size() - 1;
                if ((current == null || next.compareTo(current) > 0)
                        && (newest
                                || (LogFolder.firstSeq(files.get(i + 1)) - 1 > seq
                                        && filter.mayMatchIn(FileEnds.of(next))))) {
                    open(next);
                    return true;
                }
            }
            return false;
        } catch (NoSuchFileException e) {
            // Retention took it meanwhile.
            return !folder.files().equals(files);
        }
    }

    private boolean wasReplaced(Path path) throws IOException {
        BasicFileAttributes now = Files.readAttributes(path, BasicFileAttributes.class);
        return now.size() < place || !now.fileKey().equals(inode);
    }

    private void open(Path path) throws IOException {
        close();
        inode = Files.readAttributes(path, BasicFileAttributes.class).fileKey();
        LineFile opened = new LineFile(path);
        lines = opened;
        file = path;
        ChainedRecord.checkVersion(path, opened);
        place = LogFolder.firstSeq(path) > seq ? 0 : AuditReader.placeAfter(opened, seq);
    }

    @Override
    public void close() throws IOException {
        if (lines != null) {
            lines.close();
            lines = null;
        }
    }
}
