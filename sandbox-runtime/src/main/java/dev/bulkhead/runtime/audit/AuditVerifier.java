package dev.bulkhead.runtime.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.audit.VerificationResult.Finding;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.LineFile;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks a whole log, and goes on after a problem, so that one does not hide the next. It writes nothing. */
public final class AuditVerifier {
    private static final int MOST_FINDINGS = 100;

    private final LogFolder folder;
    private final List<ChainedRecord> exported;
    private final Instant now;
    private final List<Finding> problems = new ArrayList<>();
    private final List<Finding> notes = new ArrayList<>();
    private long problemCount;

    /** Signed records from outside the chain that it has yet to show, by number. */
    private final TreeMap<Long, List<ChainedRecord>> awaited = new TreeMap<>();

    /** Numbers that were skipped, by the first of each run. They are missing unless they turn up later. */
    private final TreeMap<Long, Hole> holes = new TreeMap<>();

    private record Hole(long last, String file, long line) {}

    private final Set<String> strangeKeys = new HashSet<>();
    private String key = "";
    private String file = "";
    private long lineNumber;
    private long records;
    private @Nullable ChainedRecord first;
    private long seq;

    /** Null after a damaged record, whose stored hash says nothing. */
    private @Nullable String hash;

    private long signedThrough;
    private long removedThrough;
    private String removedHash = ChainedRecord.NO_HASH;

    private AuditVerifier(LogFolder folder, List<ChainedRecord> exported, Instant now) {
        this.folder = folder;
        this.exported = exported;
        this.now = now;
    }

    /** Each of the files holds exported checkpoints, one a line. The last one's key is trusted over the folder's. */
    public static VerificationResult verify(Path state, List<Path> checkpoints) throws IOException {
        return verify(state, checkpoints, Instant.now());
    }

    static VerificationResult verify(Path state, List<Path> checkpoints, Instant now) throws IOException {
        List<ChainedRecord> exported = new ArrayList<>();
        for (Path checkpoint : checkpoints) {
            exported.addAll(read(checkpoint));
        }
        LogFolder folder = LogFolder.in(state);
        while (true) {
            // Read first, so that the files cannot be older than it.
            Optional<ChainedRecord> saved = LogFolder.readCopy(folder.lastCheckpoint());
            List<Path> files = folder.files();
            if (saved.isEmpty() && exported.isEmpty()) {
                folder.requireLog();
            }
            try {
                return new AuditVerifier(folder, exported, now).check(files, saved);
            } catch (NoSuchFileException e) {
                // Retention may have run meanwhile.
                if (folder.files().equals(files)) {
                    throw e;
                }
            }
        }
    }

    private static List<ChainedRecord> read(Path file) throws IOException {
        if (!Files.exists(file)) {
            throw new Fault(Fault.Code.NOT_FOUND, "There is no file " + file + ".");
        }
        List<ChainedRecord> links = new ArrayList<>();
        try (BufferedReader lines = Files.newBufferedReader(file, ISO_8859_1)) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                ChainedRecord link = ChainedRecord.parse(line.strip());
                if (link != null && link.isIntact() && link.signatureHolds()) {
                    links.add(link);
                } else if (!line.isBlank()) {
                    throw notACheckpoint(file);
                }
            }
        }
        if (links.isEmpty()) {
            throw notACheckpoint(file);
        }
        return links;
    }

    private static Fault notACheckpoint(Path file) {
        return new Fault(
                Fault.Code.INVALID_ARGUMENT,
                file + " is not a checkpoint, or has been changed. It must hold the lines that"
                        + " 'bulkhead audit checkpoint' printed, byte for byte.");
    }

    private VerificationResult check(List<Path> files, Optional<ChainedRecord> saved) throws IOException {
        key = exported.isEmpty()
                ? SigningKey.publicKeyIn(folder.key()).orElse("")
                : exported.get(exported.size() - 1).key();
        Stream.concat(exported.stream(), saved.stream())
                .distinct()
                .forEach(link -> awaited.computeIfAbsent(link.seq(), it -> new ArrayList<>())
                        .add(link));
        for (int i = 0; i < files.size(); i++) {
            checkFile(files.get(i), i == files.size() - 1);
        }
        holes.forEach((from, hole) -> problem(new Finding(
                "removed", from, hole.file(), hole.line(), range(from, hole.last()) + " missing before this line")));
        file = "";
        lineNumber = 0;
        checkStart();
        checkAwaited();
        problems.sort(Comparator.comparingLong(Finding::seq));
        return new VerificationResult(
                records,
                files.size(),
                first == null ? 0 : first.seq(),
                seq,
                signedThrough,
                removedThrough,
                key,
                problemCount,
                List.copyOf(problems),
                List.copyOf(notes));
    }

    private void checkFile(Path path, boolean newest) throws IOException {
        file = path.getFileName().toString();
        lineNumber = 0;
        try (LineFile lines = new LineFile(path)) {
            long size = lines.size();
            long recordsEnd = 0;
            long linesEnd = 0;
            long strayLines = 0;
            for (LineFile.Line line = lines.from(0); line != null && line.end() <= size; line = lines.from(linesEnd)) {
                lineNumber++;
                linesEnd = line.end();
                ChainedRecord link = ChainedRecord.parse(line.text());
                if (link == null) {
                    strayLines++;
                    continue;
                }
                if (strayLines > 0 && !explains(link, lines.hash(recordsEnd, line.start() - 1))) {
                    stray(lineNumber - strayLines, strayLines);
                }
                // Readers find records by the names of the files.
                if (link.seq() < LogFolder.firstSeq(path) && recordsEnd == 0) {
                    problem("reordered", link.seq(), "the file's name says that it begins at a later record");
                }
                checkRecord(link);
                recordsEnd = line.end();
                strayLines = 0;
            }
            if (newest && linesEnd < size) {
                lineNumber++;
                note(
                        "torn",
                        seq + 1,
                        "the log ends in " + (size - recordsEnd)
                                + " bytes of an unfinished write, which the next writer will note");
            } else if (recordsEnd < size) {
                stray(lineNumber - strayLines + 1, strayLines + (linesEnd < size ? 1 : 0));
            }
        }
    }

    private static boolean explains(ChainedRecord link, String hashOfStrayBytes) {
        return link.isSigned()
                && AuditRecord.of(link)
                        .filter(record -> record.text("torn_sha256").equals(hashOfStrayBytes))
                        .isPresent();
    }

    private void stray(long line, long count) {
        problem(new Finding(
                "edited",
                seq + 1,
                file,
                line,
                (count == 1 ? "this line is" : count + " lines from here on are")
                        + " not a record, and no writer noted an unfinished write"));
    }

    private void checkRecord(ChainedRecord link) {
        records++;
        if (!link.isIntact()) {
            long meant = first == null ? link.seq() : seq + 1;
            problem("edited", meant, "record " + meant + " was changed: its hash does not fit its bytes");
            first = first == null ? link : first;
            seq = meant;
            hash = null;
            awaited.remove(meant);
            return;
        }
        if (first == null) {
            first = link;
        } else if (link.seq() <= seq) {
            if (link.seq() < first.seq()) {
                holes.put(link.seq(), new Hole(first.seq() - 1, file, lineNumber));
                first = link;
            }
            problem(
                    "reordered",
                    link.seq(),
                    "record " + link.seq() + (fillHole(link.seq()) ? " is out of order" : " appears again")
                            + ": it follows record " + seq);
        } else if (link.seq() > seq + 1) {
            holes.put(seq + 1, new Hole(link.seq() - 1, file, lineNumber));
        } else if (hash != null && !link.prev().equals(hash)) {
            problem(
                    "edited",
                    seq,
                    "record " + link.seq() + " does not link to the line before it: record " + seq
                            + " or earlier ones were rewritten");
        }
        if (link.seq() > seq) {
            seq = link.seq();
            hash = link.hash();
        }
        for (ChainedRecord expected :
                Objects.requireNonNullElse(awaited.remove(link.seq()), List.<ChainedRecord>of())) {
            if (!expected.hash().equals(link.hash())) {
                problem(
                        "rewritten",
                        link.seq(),
                        "record " + link.seq() + " is not " + describe(expected)
                                + ": the log was rewritten at or before it");
            }
        }
        if (link.isSigned()) {
            checkSigned(link);
        } else if (link.seq() % HashChain.SIGNED_EVERY == 0 || link.type().startsWith("log.")) {
            problem("signature", link.seq(), "record " + link.seq() + " must be signed, and is not");
        }
    }

    private boolean fillHole(long number) {
        Map.Entry<Long, Hole> entry = holes.floorEntry(number);
        if (entry == null || entry.getValue().last() < number) {
            return false;
        }
        long from = entry.getKey();
        Hole hole = entry.getValue();
        holes.remove(from);
        if (from < number) {
            holes.put(from, new Hole(number - 1, hole.file(), hole.line()));
        }
        if (number < hole.last()) {
            holes.put(number + 1, hole);
        }
        return true;
    }

    private void checkSigned(ChainedRecord link) {
        if (!link.signatureHolds()) {
            problem(
                    "signature",
                    link.seq(),
                    "the signature of record " + link.seq() + " is wrong: it or records before it were rewritten");
            return;
        }
        if (!link.key().equals(key)) {
            if (strangeKeys.add(link.key())) {
                problem(
                        "signature",
                        link.seq(),
                        key.isEmpty()
                                ? "the folder has no key to check signatures against. Give --checkpoint"
                                : "record " + link.seq() + " is the first that is signed by another key, "
                                        + link.key());
            }
            return;
        }
        signedThrough = Math.max(signedThrough, link.seq());
        if (!link.is(LogEventType.CHECKPOINT)) {
            AuditRecord.of(link).ifPresent(record -> checkNotice(link, record));
        }
    }

    private void checkNotice(ChainedRecord link, AuditRecord record) {
        if (link.is(LogEventType.GAP)) {
            problem(
                    "gap",
                    link.seq(),
                    "at " + link.time() + " a writer found record " + record.number("expected_seq")
                            + " gone or changed: the log was cut, removed or replaced");
        } else if (link.is(LogEventType.TORN)) {
            note("torn", link.seq(), "an unfinished write left " + record.number("torn_bytes") + " bytes before this");
        } else if (link.is(LogEventType.LOST)) {
            note("lost", link.seq(), record.number("count") + " events could not be written before " + link.time());
        } else if (link.is(LogEventType.RETENTION)) {
            if (record.number("through_seq") > removedThrough) {
                removedThrough = record.number("through_seq");
                removedHash = record.text("through_hash");
            }
            if (record.number("missing") > 0) {
                problem(
                        "removed",
                        link.seq(),
                        record.number("missing") + " records before record " + record.number("through_seq")
                                + " were already gone when retention came to them");
            }
        }
    }

    private void checkStart() {
        ChainedRecord start = first;
        if (start == null) {
            return;
        }
        if (start.seq() > removedThrough + 1) {
            problem(
                    "removed",
                    removedThrough + 1,
                    range(removedThrough + 1, start.seq() - 1) + " missing from the start, and not by retention");
        } else if (start.seq() == removedThrough + 1 && !start.prev().equals(removedHash) && start.isIntact()) {
            problem("edited", start.seq(), "record " + start.seq() + " does not link to what came before it");
        }
    }

    private void checkAwaited() {
        Map.Entry<Long, List<ChainedRecord>> last = awaited.lastEntry();
        if (last != null && last.getKey() > seq) {
            problem(
                    "cut",
                    seq + 1,
                    "the log ends at record " + seq + ", but "
                            + describe(last.getValue().get(0)) + " is record " + last.getKey()
                            + ": its end was cut off");
        }
        awaited.headMap(removedThrough, true).values().forEach(links -> links.forEach(this::checkRemoved));
    }

    /** Whoever has the key can forge a notice of retention, but not what an exported checkpoint says of its file. */
    private void checkRemoved(ChainedRecord checkpoint) {
        long age = Duration.between(checkpoint.instant().orElse(now), now).toSeconds();
        if (age < checkpoint.keep()) {
            problem(
                    "removed",
                    checkpoint.seq(),
                    describe(checkpoint) + " was removed before its retention ran out, by 'audit prune' or by"
                            + " someone who has the key");
        } else {
            note(
                    "expired",
                    checkpoint.seq(),
                    describe(checkpoint) + " is among what retention removed, so it proves only the key");
        }
    }

    private String describe(ChainedRecord checkpoint) {
        return (exported.contains(checkpoint) ? "the exported" : "the folder's last") + " checkpoint of "
                + checkpoint.time();
    }

    private static String range(long from, long last) {
        return from == last ? "record " + from + " is" : "records " + from + " to " + last + " are";
    }

    private void problem(String kind, long number, String message) {
        problem(new Finding(kind, number, file, lineNumber, message));
    }

    private void problem(Finding finding) {
        if (problemCount++ < MOST_FINDINGS) {
            problems.add(finding);
        }
    }

    private void note(String kind, long number, String message) {
        if (notes.size() < MOST_FINDINGS) {
            notes.add(new Finding(kind, number, file, lineNumber, message));
        }
    }
}
