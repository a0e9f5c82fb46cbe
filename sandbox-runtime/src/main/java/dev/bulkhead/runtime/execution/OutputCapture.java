package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.execution.SavedExecutions.SavedStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One output stream of a program. Memory holds the head and the tail of what has not been reported yet.
 * Once the stream outgrows half a result, all of it goes to a file as well. So it does when a progress bar's
 * earlier states are left out of a report.
 */
final class OutputCapture extends OutputStream {
    private final OutputFolder folder;
    private final String fileName;
    private final int limit;
    private ByteArrayOutputStream head = new ByteArrayOutputStream();
    private ByteArrayOutputStream tail = new ByteArrayOutputStream();
    private ByteArrayOutputStream unfiled = new ByteArrayOutputStream();
    private @Nullable OutputStream file;
    private long filed;
    private Optional<String> fileProblem = Optional.empty();
    private long unreported;
    private long total;
    private final RedrawnLines lines = new RedrawnLines(bytes -> keep(bytes, 0, bytes.length));

    OutputCapture(OutputFolder folder, String fileName, int limit) {
        this.folder = folder;
        this.fileName = fileName;
        this.limit = limit;
    }

    /** For a pause. It keeps bytes and not text, so that the next report is as it would have been. */
    synchronized SavedStream save() {
        file();
        return new SavedStream(
                head.toByteArray(), tail.toByteArray(), unreported, total, filed, fileProblem, lines.save());
    }

    /** Continues from {@link #save}, with a limit that is no larger than it was. */
    synchronized void load(SavedStream saved) {
        keep(saved.head(), 0, saved.head().length);
        keep(saved.tail(), 0, saved.tail().length);
        unreported = saved.unreported();
        total = saved.total();
        filed = saved.filed();
        fileProblem = saved.fileProblem();
        lines.load(saved.held());
    }

    /** Continues a stream that the first release paused, which kept the text of its next report. */
    synchronized void continueFrom(String unreportedText, long totalBytes) {
        byte[] bytes = unreportedText.getBytes(UTF_8);
        keep(bytes, 0, bytes.length);
        total = totalBytes;
        filed = totalBytes;
    }

    @Override
    public void write(int one) {
        write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] data, int offset, int length) {
        lines.write(data, offset, length);
        total += length;
        if (fileProblem.isEmpty()) {
            unfiled.write(data, offset, length);
            if (total > limit / 2 || filed > 0 || lines.hasDropped()) {
                file();
            }
        }
    }

    private void keep(byte[] data, int offset, int length) {
        int toHead = Math.min(length, limit - head.size());
        head.write(data, offset, toHead);
        int toTail = Math.min(length - toHead, limit);
        tail.write(data, offset + length - toTail, toTail);
        if (tail.size() > 2 * limit) {
            byte[] kept = tail.toByteArray();
            tail.reset();
            tail.write(kept, kept.length - limit, limit);
        }
        unreported += length;
    }

    /** Writes out what is not in the file yet. */
    synchronized void file() {
        try {
            if (unfiled.size() > 0) {
                file = file == null ? folder.append(fileName) : file;
                unfiled.writeTo(file);
                filed += unfiled.size();
            }
        } catch (IOException e) {
            fileProblem = Optional.of(String.valueOf(e.getMessage()));
        }
        unfiled = new ByteArrayOutputStream();
    }

    synchronized long unreported() {
        return unreported + lines.held();
    }

    /** Returns at most {@code budget} bytes. Unless this is the last time, half a character is kept for the next. */
    synchronized ExecutionReport.Output take(int budget, boolean last) {
        boolean redrawn = lines.hasDropped();
        lines.flush();

        byte[] kept = ByteBuffer.allocate(head.size() + tail.size())
                .put(head.toByteArray())
                .put(tail.toByteArray())
                .array();
        int end = last ? kept.length : boundaryAtOrBefore(kept, kept.length);
        long size = unreported - (kept.length - end);
        // A reset would keep their room for as long as the job is remembered.
        head = new ByteArrayOutputStream();
        tail = new ByteArrayOutputStream();
        unreported = 0;
        keep(kept, end, kept.length - end);
        GuestPath path = GuestPath.parse(OutputFolder.AT + "/" + fileName);
        if (size <= budget) {
            return new ExecutionReport.Output(
                    new String(kept, 0, end, UTF_8),
                    total,
                    false,
                    !isUtf8(kept, 0, end),
                    Optional.of(path).filter(unused -> redrawn && fileProblem.isEmpty()));
        }
        file();
        int headEnd = boundaryAtOrBefore(kept, budget / 2);
        int tailStart = end - budget / 2;
        for (int skipped = 0; skipped < 3 && tailStart < end && isContinuation(kept[tailStart]); skipped++) {
            tailStart++;
        }
        String where = fileProblem
                .map(problem -> "only the first " + filed + " are in " + path + ", since " + problem)
                .orElse("read_file can page all " + total + " in " + path);
        String text = new String(kept, 0, headEnd, UTF_8) + "\n[... " + (size - headEnd - (end - tailStart))
                + " bytes left out; " + where + " ...]\n" + new String(kept, tailStart, end - tailStart, UTF_8);
        return new ExecutionReport.Output(
                text, total, true, !isUtf8(kept, 0, headEnd) || !isUtf8(kept, tailStart, end), Optional.of(path));
    }

    /** Steps back over a character that the first {@code end} bytes hold only part of. */
    private static int boundaryAtOrBefore(byte[] bytes, int end) {
        for (int back = 1; back <= 3 && back <= end; back++) {
            byte lead = bytes[end - back];
            if (!isContinuation(lead)) {
                int length = Integer.numberOfLeadingZeros(~lead & 0xff) - 24;
                return length > back && length <= 4 ? end - back : end;
            }
        }
        return end;
    }

    private static boolean isContinuation(byte value) {
        return (value & 0xc0) == 0x80;
    }

    private static boolean isUtf8(byte[] bytes, int from, int to) {
        try {
            UTF_8.newDecoder().decode(ByteBuffer.wrap(Arrays.copyOfRange(bytes, from, to)));
            return true;
        } catch (CharacterCodingException e) {
            return false;
        }
    }

    @Override
    public synchronized void close() throws IOException {
        if (file != null) {
            file.close();
            file = null;
        }
    }
}
