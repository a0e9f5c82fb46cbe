package dev.bulkhead.server.transfer;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.server.gate.Gate;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Files of any size out of a sandbox and into it, with the grants of read_file and write_file and through their VMs. */
public final class FileDoors {
    public static final int MAX_LISTED = 1000;

    /** So much is read to either side of a span, so that no span shows a part of a secret. */
    private static final int AROUND_SPAN = 256 << 10;

    private static final int UPLOAD_CHUNK = 128 << 10;

    /** Part of a file. */
    public record Span(long offset, long length) {}

    /** Where a download goes. One of the two questions is asked first. */
    public interface Receiver {
        /** Which bytes are wanted, if any. {@code version} changes when the file does. */
        Optional<Span> ofFile(long size, String version);

        /** Whether the folder is wanted, as a tar archive. */
        boolean ofFolder();

        OutputStream content();
    }

    /** A page of a folder, with secrets taken out of the names. {@code total} counts all of its entries. */
    public record Listing(List<GuestFiles.Entry> entries, long total) {}

    private final Gate gate;
    private final Sandboxes sandboxes;

    public FileDoors(Gate gate, Sandboxes sandboxes) {
        this.gate = gate;
        this.sandboxes = sandboxes;
    }

    /** Each byte of a secret's value comes as a star. */
    public void download(Bearer bearer, GuestPath path, Receiver receiver) throws InterruptedException {
        TransferDoor.pass(
                gate,
                sandboxes,
                bearer,
                ToolName.READ_FILE,
                Map.of("path", path.toString()),
                (door, context, redaction) -> sandboxes.files().download(context, path, files -> {
                    GuestFiles.Found found = files.read(path, 0, 0, OutputStream.nullOutputStream());
                    if (!found.folder()) {
                        Optional<Span> span = receiver.ofFile(found.size(), versionOf(found));
                        if (span.isPresent()) {
                            sendFile(files, path, found, span.get(), redaction.mask(), receiver, door);
                        }
                    } else if (receiver.ofFolder()) {
                        BlockOutput blocks = new BlockOutput(receiver.content(), door, 0, Long.MAX_VALUE);
                        try (OutputStream out = masked(redaction.mask(), blocks)) {
                            files.archive(path, out);
                        }
                        blocks.finish();
                    }
                    return true;
                }));
    }

    private static void sendFile(
            GuestFiles files,
            GuestPath path,
            GuestFiles.Found before,
            Span span,
            Optional<Redactor> mask,
            Receiver receiver,
            TransferDoor<?> door)
            throws IOException, InterruptedException {
        long around = mask.isPresent() ? AROUND_SPAN : 0;
        long lead = Math.min(span.offset(), around);
        BlockOutput blocks = new BlockOutput(receiver.content(), door, lead, span.length());
        GuestFiles.Found after;
        try (OutputStream out = masked(mask, blocks)) {
            after = files.read(path, span.offset() - lead, lead + span.length() + around, out);
        }
        if (blocks.missing() > 0 || !versionOf(after).equals(versionOf(before))) {
            throw new Fault(
                    Fault.Code.BUSY, path + " changed while it was being sent. Try again, or fetch a copy of it.");
        }
        blocks.finish();
    }

    private static OutputStream masked(Optional<Redactor> mask, OutputStream target) {
        return mask.map(known -> known.redacting(target)).orElse(target);
    }

    private static String versionOf(GuestFiles.Found file) {
        return Long.toHexString(file.modifiedNanos()) + "-" + Long.toHexString(file.size());
    }

    /** Empty if the path is a file. */
    public Optional<Listing> list(Bearer bearer, GuestPath path, long offset) throws InterruptedException {
        return TransferDoor.pass(
                gate,
                sandboxes,
                bearer,
                ToolName.READ_FILE,
                Map.of("path", path.toString()),
                (door, context, redaction) -> {
                    GuestFiles.Found found =
                            sandboxes.files().download(context, path, files -> files.list(path, offset, MAX_LISTED));
                    List<GuestFiles.Entry> entries = found.entries().stream()
                            .map(entry ->
                                    new GuestFiles.Entry(redaction.apply(entry.name()), entry.mode(), entry.size()))
                            .toList();
                    return found.folder() ? Optional.of(new Listing(entries, found.size())) : Optional.<Listing>empty();
                });
    }

    /**
     * Returns the file's size. The file changes only if the content has been read to its end.
     *
     * @param permissions 0 keeps the file's own
     */
    public long upload(Bearer bearer, GuestPath path, InputStream content, int permissions)
            throws InterruptedException {
        return TransferDoor.pass(
                gate,
                sandboxes,
                bearer,
                ToolName.WRITE_FILE,
                Map.of("path", path.toString()),
                (door, context, redaction) -> {
                    Iterable<byte[]> chunks = () -> Stream.generate(() -> nextChunk(content, path, door))
                            .takeWhile(chunk -> chunk.length > 0)
                            .iterator();
                    return sandboxes.files().upload(context, path, files -> files.upload(path, chunks, permissions));
                });
    }

    private static byte[] nextChunk(InputStream content, GuestPath path, TransferDoor<?> door) {
        door.requireTimeLeft();
        try {
            byte[] chunk = content.readNBytes(UPLOAD_CHUNK);
            door.received.addAndGet(chunk.length);
            return chunk;
        } catch (IOException e) {
            throw new Fault(Fault.Code.STOPPED, "The upload broke off, and " + path + " is as it was.", e);
        }
    }

    public void makeFolder(Bearer bearer, GuestPath path) throws InterruptedException {
        TransferDoor.pass(
                gate,
                sandboxes,
                bearer,
                ToolName.WRITE_FILE,
                Map.of("path", path + "/"),
                (door, context, redaction) -> sandboxes.files().upload(context, path, files -> {
                    files.makeFolder(path);
                    return true;
                }));
    }
}
