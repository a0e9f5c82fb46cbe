package dev.bulkhead.runtime.host;

import static dev.bulkhead.runtime.host.Descriptor.check;
import static dev.bulkhead.runtime.host.Libc.CALLS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Disk and memory images, which are mostly holes. */
public final class SparseFiles {
    private static final int SEEK_DATA = 3;
    private static final int SEEK_HOLE = 4;

    private SparseFiles() {}

    public static void create(Path file, long size) throws IOException {
        try (RandomAccessFile created =
                new RandomAccessFile(Files.createFile(file).toFile(), "rw")) {
            created.setLength(size);
        }
    }

    public static void copy(Path source, Path target) throws IOException {
        FileChannel.open(target, CREATE_NEW, WRITE).close();
        copyInto(source, target, 0);
    }

    /** Copies all but the holes to {@code offset} in an existing file, which grows if it has to. */
    public static void copyInto(Path source, Path target, long offset) throws IOException {
        try (Descriptor place = Descriptor.of(source);
                Descriptor extents = place.open(Descriptor.READ);
                FileChannel from = FileChannel.open(source);
                RandomAccessFile to = new RandomAccessFile(target.toFile(), "rw")) {
            to.setLength(Math.max(to.length(), offset + from.size()));
            for (long at = nextData(extents, 0); at >= 0; at = nextData(extents, at)) {
                long end = nextHole(extents, at);
                to.seek(offset + at);
                while (at < end) {
                    at += from.transferTo(at, end - at, to.getChannel());
                }
            }
        }
    }

    /** Copies all but the holes of one open file into another that is empty. */
    public static void copy(Descriptor from, Descriptor to) throws Errno {
        int seekSet = 0;
        to.setSize(from.stat().size());
        for (long[] at = {nextData(from, 0)}; at[0] >= 0; at[0] = nextData(from, at[0])) {
            long end = nextHole(from, at[0]);
            check(CALLS.lseek(to.number(), at[0], seekSet));
            while (at[0] < end) {
                if (check(CALLS.sendfile(to.number(), from.number(), at, end - at[0])) == 0) {
                    return; // the file has shrunk meanwhile
                }
            }
        }
    }

    public static long nextHole(Descriptor file, long from) throws Errno {
        return check(CALLS.lseek(file.number(), from, SEEK_HOLE));
    }

    /** -1 if there is none. */
    public static long nextData(Descriptor file, long from) throws Errno {
        try {
            return check(CALLS.lseek(file.number(), from, SEEK_DATA));
        } catch (Errno e) {
            if (e.number() == Errno.ENXIO) {
                return -1;
            }
            throw e;
        }
    }

    /** Copies a file into memory that nobody can change, even through a descriptor open for writing. */
    public static Descriptor sealedCopy(Path source) throws IOException {
        int closeOnExecAndAllowSealing = 3;
        int addSeals = 1033;
        int allSeals = 0xf;
        Descriptor memory =
                new Descriptor(CALLS.memfd_create(Descriptor.text("bulkhead-template"), closeOnExecAndAllowSealing));
        try {
            copyInto(source, memory.path(), 0);
            check(CALLS.fcntl(memory.number(), addSeals, allSeals));
            return memory;
        } catch (IOException | RuntimeException e) {
            memory.close();
            throw e;
        }
    }
}
