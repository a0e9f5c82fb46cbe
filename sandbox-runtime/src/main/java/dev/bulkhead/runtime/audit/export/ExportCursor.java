package dev.bulkhead.runtime.audit.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.PrivateFiles;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** How far one export has come, kept beside the log. One process holds it at a time. */
public final class ExportCursor implements AutoCloseable {
    private static final int FORMAT = 1;

    private record Position(long seq, String hash) {}

    private final Path file;
    private final FolderLock lock;

    private ExportCursor(Path file, FolderLock lock) {
        this.file = file;
        this.lock = lock;
    }

    public static ExportCursor take(AuditReader log, String name) throws IOException {
        if (!name.matches("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "A cursor's name is 1 to 64 letters, digits, dots, hyphens and underscores, beginning with a letter or a digit.");
        }
        Path folder = Folders.createPrivate(log.folder().resolve("cursors").resolve(name));
        return new ExportCursor(
                folder.resolve("cursor.json"),
                FolderLock.tryAcquire(folder)
                        .orElseThrow(() -> new Fault(
                                Fault.Code.BUSY,
                                "Another export is running with the cursor " + name
                                        + ". Stop it, or give this one another --cursor.")));
    }

    /** The last record that was dealt with, or 0. Fails if the log has changed under it, since numbers would mislead. */
    long position(AuditReader log) throws IOException {
        if (!Files.exists(file)) {
            return 0;
        }
        Position stored = StoredJson.read(file, FORMAT, Position.class);
        long seq = stored.seq();
        boolean replaced = log.lastBefore(seq + 1, 1, AuditFilter.ALL).stream()
                .anyMatch(record -> record.seq() == seq && !record.hash().equals(stored.hash()));
        if (replaced || log.newestSeq() < seq) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The log no longer has record " + seq + " as it was exported. Run 'bulkhead audit verify', then"
                            + " export with --from-start.");
        }
        return seq;
    }

    void moveTo(AuditRecord record) throws IOException {
        ObjectNode content = StoredJson.tree(FORMAT, new Position(record.seq(), record.hash()));
        PrivateFiles.replace(file, (content + "\n").getBytes(UTF_8));
    }

    public void reset() throws IOException {
        Files.deleteIfExists(file);
    }

    @Override
    public void close() {
        lock.close();
    }
}
