package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;

/** Finds lines in a file's bytes. A line ends after LF, which takes two bytes in UTF-16 and four in UTF-32. */
final class FileLines {
    private static final long MOST_SKIPPED = 256L << 20;
    private static final int FIRST_CHUNK = 64 << 10;
    private static final int LARGEST_CHUNK = 4 << 20;

    private final byte[] lineEnd;

    /** The bytes of some whole lines, and how many those are. */
    record Run(int length, long count) {}

    FileLines(byte[] head) {
        lineEnd = "\n".getBytes(FilePage.markedEncoding(head).orElse(UTF_8));
    }

    /** As many whole lines as the first {@code length} bytes hold, up to {@code most}. */
    Run first(byte[] bytes, int length, long most) {
        int end = 0;
        long count = 0;
        for (int at = lineEnd.length; at <= Math.min(length, bytes.length) && count < most; at += lineEnd.length) {
            if (Arrays.equals(bytes, at - lineEnd.length, at, lineEnd, 0, lineEnd.length)) {
                end = at;
                count++;
            }
        }
        return new Run(end, count);
    }

    /** Where a line starts. Lines count from 1. */
    long offsetOf(GuestFiles files, GuestPath path, long line) throws IOException, InterruptedException {
        long offset = 0;
        long lineStart = 0;
        long passed = 0;
        for (int chunk = FIRST_CHUNK; offset < MOST_SKIPPED; chunk = Math.min(chunk * 4, LARGEST_CHUNK)) {
            ByteArrayOutputStream content = new ByteArrayOutputStream();
            files.read(path, offset, chunk, content);
            Run run = first(content.toByteArray(), chunk, line - 1 - passed);
            lineStart = run.count() > 0 ? offset + run.length() : lineStart;
            passed += run.count();
            offset += content.size();
            if (passed == line - 1 && lineStart < offset) {
                return lineStart;
            }
            if (content.size() < chunk) {
                long lines = passed + (lineStart < offset ? 1 : 0);
                throw Arguments.invalid("start_line is past the end of " + path + ", which has " + lines
                        + (lines == 1 ? " line" : " lines") + ". A line ends at \\n.");
            }
        }
        throw new Fault(
                Fault.Code.LIMIT_REACHED,
                "start_line is not within the first " + (MOST_SKIPPED >> 20) + " MiB of " + path + ", which hold "
                        + passed + " lines. Use offset_bytes, or sed in execute.");
    }
}
