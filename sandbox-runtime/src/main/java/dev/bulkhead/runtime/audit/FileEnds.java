package dev.bulkhead.runtime.audit;

import dev.bulkhead.runtime.host.LineFile;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The first and the last record of a file, which are null if it has none.
 *
 * @param end the place after the last record. Any bytes from there to {@code size} are no record
 */
record FileEnds(
        Path file, @Nullable ChainedRecord first, @Nullable ChainedRecord last, long end, long size) {
    static FileEnds of(Path file) throws IOException {
        try (LineFile lines = new LineFile(file)) {
            ChainedRecord.checkVersion(file, lines);
            long size = lines.size();
            for (LineFile.Line line = lines.before(size); line != null; line = lines.before(line.start())) {
                ChainedRecord last = ChainedRecord.parse(line.text());
                if (last != null) {
                    return new FileEnds(file, first(lines), last, line.end(), size);
                }
            }
            return new FileEnds(file, null, null, 0, size);
        }
    }

    private static @Nullable ChainedRecord first(LineFile lines) throws IOException {
        for (LineFile.Line line = lines.from(0); line != null; line = lines.from(line.end())) {
            ChainedRecord link = ChainedRecord.parse(line.text());
            if (link != null) {
                return link;
            }
        }
        return null;
    }

    Optional<Instant> firstTime() {
        return Optional.ofNullable(first).flatMap(ChainedRecord::instant);
    }

    Optional<Instant> lastTime() {
        return Optional.ofNullable(last).flatMap(ChainedRecord::instant);
    }

    boolean isFinished() {
        return last != null && last.is(LogEventType.ROTATE);
    }
}
