package dev.bulkhead.runtime.audit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.LineFile;
import dev.bulkhead.runtime.host.LockFile;
import dev.bulkhead.runtime.host.PrivateFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Adds records to the end of a log that other processes write too. It keeps no file open, so there is nothing for an
 * interrupt to close, and no record goes into a file that has been removed.
 */
final class HashChain {
    /** Each record whose number is a multiple of this is signed, so signatures cannot be stripped unseen. */
    static final int SIGNED_EVERY = 1000;

    /** A record of this process's, and where it ends. */
    record Written(ChainedRecord link, Path file, long end, Object inode) {}

    private final LogFolder folder;
    private final Clock clock;
    private volatile @Nullable SigningKey key;

    // The rest is guarded by the lock. Only the first lasts from one turn to the next.
    private @Nullable Written mine;
    private @Nullable Path file;
    private long size;
    private long keep;
    private long seq;
    private String hash = ChainedRecord.NO_HASH;
    private boolean unterminated;

    HashChain(LogFolder folder, Clock clock) {
        this.folder = folder;
        this.clock = clock;
    }

    /** The methods that write may be called only by the work of a turn. */
    <T> T turn(LockFile.Work<T> work) throws IOException {
        return LockFile.holding(folder.lock(), () -> {
            findEnd();
            return work.run();
        });
    }

    /** A process's first signature is slow, and this lets it be so outside a turn. */
    void warmUp() throws IOException {
        if (key == null) {
            if (hasWholeKey()) {
                requireNonNull(key).sign(new byte[0]);
            } else {
                byte[] made = SigningKey.generate();
                LockFile.holding(folder.lock(), () -> keyOr(() -> made));
            }
        }
    }

    void add(String type, String body, long retention, long rotateAt) throws IOException {
        if (size >= rotateAt) {
            rotate();
        }
        if ((seq + 1) % SIGNED_EVERY == 0) {
            sign(LogEventType.CHECKPOINT, Map.of("reason", "count"));
        }
        write(type, body, Math.max(keep, retention), null);
    }

    Written sign(LogEventType notice, Map<String, Object> data) throws IOException {
        return write(notice.id(), RecordBody.of(AuditScope.SERVER, data), keep, key());
    }

    /** The file is on disk before the next is begun, so a power cut leaves no hole in the middle of the log. */
    void rotate() throws IOException {
        settle(sign(LogEventType.ROTATE, Map.of()));
        continueIn(null, 0, 0);
    }

    void settle(Written signed) throws IOException {
        PrivateFiles.sync(signed.file());
        folder.noteCheckpoint(signed.link());
    }

    /** The file that is being written, unless the next record begins one. */
    Optional<Path> openFile() {
        return Optional.ofNullable(file);
    }

    SigningKey key() throws IOException {
        return keyOr(SigningKey::generate);
    }

    private boolean hasWholeKey() throws IOException {
        try {
            if (Files.exists(folder.key())) {
                key = SigningKey.read(folder.key(), key);
                return true;
            }
            return false;
        } catch (SigningKey.Damaged e) {
            return false;
        }
    }

    /** A damaged key is replaced as a missing one is, since no call could be recorded otherwise. */
    private SigningKey keyOr(Supplier<byte[]> fresh) throws IOException {
        if (!hasWholeKey()) {
            if (Files.exists(folder.key())) {
                Folders.setAside(folder.key(), "A new key signs from here on, and `audit verify` reports the change.");
            }
            PrivateFiles.replace(folder.key(), fresh.get());
        }
        SigningKey current = SigningKey.read(folder.key(), key);
        key = current;
        return current;
    }

    private Written write(String type, String body, long kept, @Nullable SigningKey signer) throws IOException {
        ChainedRecord link = ChainedRecord.create(seq + 1, clock.instant(), type, body, kept, hash, signer);
        Path target = file == null ? folder.file(link.seq()) : file;
        byte[] bytes =
                (unterminated ? "\n" : "").concat(link.text()).concat("\n").getBytes(ISO_8859_1);
        PrivateFiles.append(target, bytes);
        continueIn(target, size + bytes.length, kept);
        continueAfter(link);
        Written written = new Written(link, target, size, attributes(target).fileKey());
        mine = written;
        return written;
    }

    private void continueIn(@Nullable Path open, long length, long kept) {
        file = open;
        size = length;
        keep = kept;
        unterminated = false;
    }

    private void continueAfter(@Nullable ChainedRecord link) {
        seq = link == null ? 0 : link.seq();
        hash = link == null ? ChainedRecord.NO_HASH : link.hash();
    }

    private void findEnd() throws IOException {
        Written known = mine;
        if (known != null && !known.link().is(LogEventType.ROTATE) && isUntouched(known)) {
            continueIn(known.file(), known.end(), known.link().keep());
            continueAfter(known.link());
            return;
        }
        List<Path> files = folder.files();
        Map<String, Object> torn = files.isEmpty() ? Map.of() : openNewest(files);
        if (files.isEmpty()) {
            continueIn(null, 0, 0);
            continueAfter(null);
        }
        long found = seq;
        ChainedRecord missed = missedRecord(files);
        if (missed != null) {
            // Numbers are never given twice, so that what is missing stays plain to see.
            if (missed.seq() >= seq) {
                continueAfter(missed);
            }
            Map<String, Object> data = new TreeMap<>(torn);
            data.putAll(Map.of("expected_seq", missed.seq(), "expected_hash", missed.hash(), "found_seq", found));
            sign(LogEventType.GAP, data);
        } else if (!torn.isEmpty()) {
            sign(LogEventType.TORN, new TreeMap<>(torn));
        }
    }

    /** Whoever begins a new file first adds to the old one, so its size tells of that too. */
    private static boolean isUntouched(Written known) throws IOException {
        try {
            BasicFileAttributes now = attributes(known.file());
            return now.size() == known.end() && known.inode().equals(now.fileKey());
        } catch (NoSuchFileException e) {
            return false;
        }
    }

    /** Returns a description of the bytes after the last record, if there are any. */
    private Map<String, Object> openNewest(List<Path> files) throws IOException {
        FileEnds ends = FileEnds.of(files.get(files.size() - 1));
        ChainedRecord last = ends.last();
        for (int i = files.size() - 2; last == null && i >= 0; i--) {
            last = FileEnds.of(files.get(i)).last();
        }
        continueAfter(last);
        if (ends.isFinished()) {
            continueIn(null, 0, 0);
            return Map.of();
        }
        continueIn(
                ends.file(), ends.size(), ends.last() == null ? 0 : ends.last().keep());
        seq = Math.max(seq, LogFolder.firstSeq(ends.file()) - 1);
        if (ends.end() == ends.size()) {
            return Map.of();
        }
        try (LineFile lines = new LineFile(ends.file())) {
            LineFile.Line whole = lines.before(ends.size());
            long rest = whole == null ? 0 : whole.end();
            if (ChainedRecord.parse(lines.text(rest, ends.size())) != null) {
                // Only the newline is missing.
                PrivateFiles.append(ends.file(), new byte[] {'\n'});
                return openNewest(files);
            }
            unterminated = rest < ends.size();
            long end = unterminated ? ends.size() : ends.size() - 1;
            return Map.of("torn_bytes", end - ends.end(), "torn_sha256", lines.hash(ends.end(), end));
        }
    }

    /** A record that this process wrote, or that a checkpoint put on disk, and that the log no longer has. */
    private @Nullable ChainedRecord missedRecord(List<Path> files) throws IOException {
        ChainedRecord missed = LogFolder.readCopy(folder.lastCheckpoint())
                .filter(saved -> saved.seq() > seq
                        || (saved.seq() == seq && !saved.hash().equals(hash)))
                .orElse(null);
        Written known = mine;
        if (known == null || (missed != null && missed.seq() > known.link().seq())) {
            return missed;
        }
        if (!files.contains(known.file())) {
            // If later files follow, retention may have taken it. Verifying tells.
            return known.link().seq() >= seq ? known.link() : missed;
        }
        try (LineFile lines = new LineFile(known.file())) {
            String text = known.link().text();
            return lines.text(known.end() - 1 - text.length(), known.end() - 1).equals(text) ? missed : known.link();
        }
    }

    private static BasicFileAttributes attributes(Path path) throws IOException {
        return Files.readAttributes(path, BasicFileAttributes.class);
    }
}
