package dev.bulkhead.runtime.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.LineFile;
import dev.bulkhead.runtime.host.PrivateFiles;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The files of a state folder's audit log. */
record LogFolder(Path path) {
    private static final int DIGITS = 16;
    private static final String SUFFIX = ".jsonl";
    private static final Pattern NAME = Pattern.compile("[0-9]{16}\\.jsonl");

    static LogFolder in(Path state) {
        return new LogFolder(state.resolve("audit"));
    }

    /** Oldest first. */
    List<Path> files() throws IOException {
        List<Path> files = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(path)) {
            for (Path entry : entries) {
                if (NAME.matcher(entry.getFileName().toString()).matches()) {
                    files.add(entry);
                }
            }
        } catch (NoSuchFileException e) {
            return List.of();
        }
        files.sort(null);
        return files;
    }

    void requireLog() throws IOException {
        if (files().isEmpty()) {
            throw new Fault(Fault.Code.NOT_FOUND, "There is no audit log in " + path + ". Is --state-dir right?");
        }
    }

    /** A file is named for the number of its first record. */
    Path file(long firstSeq) {
        String number = Long.toString(firstSeq);
        return path.resolve("0".repeat(DIGITS - number.length()).concat(number).concat(SUFFIX));
    }

    static long firstSeq(Path file) {
        return Long.parseLong(file.getFileName().toString().substring(0, DIGITS));
    }

    Path lock() {
        return path.resolve("audit.lock");
    }

    Path key() {
        return path.resolve("key.pem");
    }

    /** A copy of the last signed record that is known to be on disk. */
    Path lastCheckpoint() {
        return path.resolve("last-checkpoint");
    }

    /** A copy of the last record of retention. */
    Path lastRetention() {
        return path.resolve("last-retention");
    }

    /** The record in one of those two files, unless it is missing or damaged. */
    static Optional<ChainedRecord> readCopy(Path file) throws IOException {
        try (LineFile lines = new LineFile(file)) {
            return Optional.ofNullable(lines.from(0))
                    .map(line -> ChainedRecord.parse(line.text()))
                    .filter(ChainedRecord::isIntact);
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    /** Writes in place, which needs no free space and no wait for the disk. */
    void noteCheckpoint(ChainedRecord link) throws IOException {
        if (readCopy(lastCheckpoint()).filter(it -> it.seq() > link.seq()).isEmpty()) {
            PrivateFiles.createIfMissing(lastCheckpoint());
            try (RandomAccessFile file = new RandomAccessFile(lastCheckpoint().toFile(), "rw")) {
                file.write((link.text() + "\n").getBytes(ISO_8859_1));
                file.setLength(file.getFilePointer());
            }
        }
    }
}
