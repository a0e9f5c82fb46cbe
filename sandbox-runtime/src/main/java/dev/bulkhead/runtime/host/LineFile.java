package dev.bulkhead.runtime.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Reads the lines of a file that others append to, in either direction and from any place. */
public final class LineFile implements AutoCloseable {
    public static final int LONGEST_LINE = 1 << 20;
    private static final int BLOCK = 16 << 10;

    /**
     * A line that has its newline.
     *
     * @param text one character for each byte, without the newline; empty if there are over {@link #LONGEST_LINE}
     * @param end the place after the newline
     */
    public record Line(String text, long start, long end) {}

    private final RandomAccessFile file;
    private final byte[] block = new byte[BLOCK];
    private long blockStart;
    private int blockLength;

    public LineFile(Path path) throws IOException {
        try {
            file = new RandomAccessFile(path.toFile(), "r");
        } catch (FileNotFoundException e) {
            throw Files.notExists(path) ? new NoSuchFileException(path.toString()) : e;
        }
    }

    public long size() throws IOException {
        return file.length();
    }

    /** From {@code start} to the next newline. Null if there is none yet. */
    public @Nullable Line from(long start) throws IOException {
        for (long place = start; load(place); place = blockStart + blockLength) {
            for (int i = (int) (place - blockStart); i < blockLength; i++) {
                if (block[i] == '\n') {
                    return line(start, blockStart + i + 1);
                }
            }
        }
        return null;
    }

    /** The last line that ends at or before {@code end}. */
    public @Nullable Line before(long end) throws IOException {
        long newline = newlineBefore(end);
        return newline < 0 ? null : line(newlineBefore(newline) + 1, newline + 1);
    }

    /** One character for each byte. Empty if there are over {@link #LONGEST_LINE}, or the file has been cut. */
    public String text(long start, long end) throws IOException {
        if (end - start > LONGEST_LINE) {
            return "";
        }
        if (start >= blockStart && end <= blockStart + blockLength) {
            return new String(block, (int) (start - blockStart), (int) (end - start), ISO_8859_1);
        }
        if (end > size()) {
            return "";
        }
        byte[] bytes = new byte[(int) (end - start)];
        file.seek(start);
        file.readFully(bytes);
        return new String(bytes, ISO_8859_1);
    }

    /** SHA-256, in hexadecimal. */
    public String hash(long start, long end) throws IOException {
        MessageDigest digest = Hashes.digest();
        for (long place = start; place < end && load(place); place = blockStart + blockLength) {
            digest.update(block, (int) (place - blockStart), (int) (Math.min(end, blockStart + blockLength) - place));
        }
        return HexFormat.of().formatHex(digest.digest());
    }

    private Line line(long start, long end) throws IOException {
        return new Line(text(start, end - 1), start, end);
    }

    private long newlineBefore(long end) throws IOException {
        for (long place = end - 1; place >= 0 && load(place); place = blockStart - 1) {
            for (int i = (int) (place - blockStart); i >= 0; i--) {
                if (block[i] == '\n') {
                    return blockStart + i;
                }
            }
        }
        return -1;
    }

    /** Whether the file reaches that place, which the block then holds. */
    private boolean load(long place) throws IOException {
        if (place < blockStart || place >= blockStart + blockLength) {
            blockStart = place - place % BLOCK;
            file.seek(blockStart);
            blockLength = Math.max(0, file.read(block));
        }
        return place < blockStart + blockLength;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
