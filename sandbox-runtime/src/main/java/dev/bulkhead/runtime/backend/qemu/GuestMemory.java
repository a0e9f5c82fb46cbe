package dev.bulkhead.runtime.backend.qemu;

import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Copies out the pages that a stopped guest has changed. Its memory is a private mapping of a file,
 * and the kernel's page map tells which pages no longer come from that file. A migration would read
 * every page, and so make all of them resident.
 */
final class GuestMemory {
    private static final int PAGE = 4096;
    private static final int PAGES_AT_ONCE = 512;
    private static final long PRESENT = 1L << 63;
    private static final long SWAPPED = 1L << 62;
    private static final long FROM_FILE = 1L << 61;

    private GuestMemory() {}

    /** {@code image} is a copy of the file that QEMU has mapped. */
    static void writeChanges(long pid, Path image) throws IOException {
        Path process = Path.of("/proc", Long.toString(pid));
        long size = Files.size(image);
        long found = 0;
        try (RandomAccessFile pageMap =
                        new RandomAccessFile(process.resolve("pagemap").toFile(), "r");
                FileChannel memory = FileChannel.open(process.resolve("mem"));
                FileChannel target = FileChannel.open(image, WRITE)) {
            for (String line : Files.readAllLines(process.resolve("maps"))) {
                // start-end permissions offset device inode path
                String[] fields = line.split("[- ]", 3);
                if (line.matches(".* rw.p .*(/memory|/memfd:bulkhead-template)( \\(deleted\\))?")) {
                    long start = Long.parseUnsignedLong(fields[0], 16);
                    long length = Long.parseUnsignedLong(fields[1], 16) - start;
                    long offset = Long.parseUnsignedLong(fields[2].split(" ", 3)[1], 16);
                    if (offset + length <= size) {
                        copyChanged(pageMap, memory, start, length, target, offset);
                        found += length;
                    }
                }
            }
        }
        if (found != size) {
            throw new IOException("QEMU maps " + found + " bytes of guest memory, not " + size);
        }
    }

    private static void copyChanged(
            RandomAccessFile pageMap, FileChannel memory, long start, long length, FileChannel target, long offset)
            throws IOException {
        byte[] raw = new byte[PAGES_AT_ONCE * Long.BYTES];
        LongBuffer entries = ByteBuffer.wrap(raw).order(ByteOrder.nativeOrder()).asLongBuffer();
        ByteBuffer run = ByteBuffer.allocate(PAGES_AT_ONCE * PAGE);
        for (long done = 0; done < length; done += run.capacity()) {
            int pages = (int) Math.min(PAGES_AT_ONCE, (length - done) / PAGE);
            pageMap.seek((start + done) / PAGE * Long.BYTES);
            pageMap.readFully(raw, 0, pages * Long.BYTES);
            for (int first = 0, end; first < pages; first = end + 1) {
                end = first;
                while (end < pages && isChanged(entries.get(end))) {
                    end++;
                }
                long at = done + (long) first * PAGE;
                for (run.clear().limit((end - first) * PAGE); run.hasRemaining(); ) {
                    if (memory.read(run, start + at + run.position()) <= 0) {
                        throw new IOException("QEMU ended");
                    }
                }
                for (run.flip(); run.hasRemaining(); ) {
                    target.write(run, offset + at + run.position());
                }
            }
        }
    }

    private static boolean isChanged(long entry) {
        return (entry & (PRESENT | SWAPPED)) != 0 && (entry & FROM_FILE) == 0;
    }
}
