package dev.bulkhead.runtime.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.bulkhead.runtime.host.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Removes the oldest files, after saying so in the chain. Its methods are for a turn of that chain. */
record Retention(LogFolder folder, HashChain chain, Clock clock) {
    private static final Duration LONGEST_FILE = Duration.ofDays(1);

    /** Finishes a file that has been open for a day, since a quiet log would otherwise never have one to remove. */
    void rotateIfOld() throws IOException {
        Optional<Path> open = chain.openFile();
        if (open.isPresent()
                && FileEnds.of(open.get())
                        .firstTime()
                        .filter(time -> !time.plus(LONGEST_FILE).isAfter(clock.instant()))
                        .isPresent()) {
            chain.rotate();
        }
    }

    /**
     * Returns the number of files removed.
     *
     * @param byOperator whether to overrule the retention that a file's writers asked for
     */
    int remove(Duration retention, boolean byOperator) throws IOException {
        List<FileEnds> due = new ArrayList<>();
        for (Path file : folder.files()) {
            FileEnds ends = FileEnds.of(file);
            if (chain.openFile().equals(Optional.of(file)) || !isDue(ends, retention, byOperator)) {
                break;
            }
            due.add(ends);
        }
        List<FileEnds> filled = due.stream().filter(ends -> ends.last() != null).toList();
        if (filled.isEmpty()) {
            return 0;
        }
        ChainedRecord last = requireNonNull(filled.get(filled.size() - 1).last());
        Map<String, Object> data = new LinkedHashMap<>();
        data.put("from_seq", requireNonNull(filled.get(0).first()).seq());
        data.put("through_seq", last.seq());
        data.put("through_hash", last.hash());
        data.put("through_time", last.time());
        data.put("files", due.size());
        data.put("retention_seconds", retention.toSeconds());
        data.put("by", byOperator ? "operator" : "policy");
        data.put("missing", missing(filled));
        HashChain.Written notice = chain.sign(LogEventType.RETENTION, data);
        chain.settle(notice);
        PrivateFiles.replace(folder.lastRetention(), (notice.link().text() + "\n").getBytes(ISO_8859_1));
        for (FileEnds ends : due) {
            Files.deleteIfExists(ends.file());
        }
        return due.size();
    }

    private boolean isDue(FileEnds ends, Duration retention, boolean byOperator) {
        ChainedRecord last = ends.last();
        if (last == null) {
            return true;
        }
        return ends.lastTime()
                .map(time -> Duration.between(time, clock.instant()))
                .filter(age -> age.compareTo(retention) >= 0 && (byOperator || age.toSeconds() >= last.keep()))
                .isPresent();
    }

    /** How many records are already gone from around these files, so that this notice does not cover for that. */
    private long missing(List<FileEnds> files) throws IOException {
        String key = chain.key().publicKey();
        long through = LogFolder.readCopy(folder.lastRetention())
                .filter(link -> link.is(LogEventType.RETENTION) && link.key().equals(key) && link.signatureHolds())
                .flatMap(AuditRecord::of)
                .map(record -> record.number("through_seq"))
                .orElse(0L);
        long missing = 0;
        for (FileEnds ends : files) {
            missing += Math.max(0, requireNonNull(ends.first()).seq() - through - 1);
            through = Math.max(through, requireNonNull(ends.last()).seq());
        }
        return missing;
    }
}
