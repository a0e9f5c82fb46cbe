package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.host.Folders;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Where a sandbox keeps output that was too long for a result. Only the host writes here. */
public final class OutputFolder {
    public static final GuestPath AT = GuestPath.parse("/run/bulkhead/output");

    private static final long MAX_BYTES = 1L << 30;
    private static final int MAX_FILES = 256;

    private final Path folder;
    private final long capacity;
    private final Set<String> open = new HashSet<>();
    private long used = -1;

    public OutputFolder(Path folder, ByteSize diskLimit) {
        this.folder = folder;
        this.capacity = Math.min(MAX_BYTES, diskLimit.bytes());
    }

    /** The stream fails once the folder is full of files that are still being written. */
    synchronized OutputStream append(String name) throws IOException {
        makeRoom(0);
        // Unlike a channel, this stream survives the interrupt that stops a job.
        FileOutputStream file = new FileOutputStream(folder.resolve(name).toFile(), true);
        open.add(name);
        return new OutputStream() {
            @Override
            public void write(int one) throws IOException {
                write(new byte[] {(byte) one}, 0, 1);
            }

            @Override
            public void write(byte[] data, int offset, int length) throws IOException {
                charge(length);
                file.write(data, offset, length);
            }

            @Override
            public void close() throws IOException {
                release(name);
                file.close();
            }
        };
    }

    private synchronized void charge(int bytes) throws IOException {
        if (used + bytes > capacity) {
            makeRoom(bytes);
        }
        used += bytes;
    }

    private synchronized void release(String name) {
        open.remove(name);
    }

    /** Removes the oldest files. */
    private void makeRoom(int bytes) throws IOException {
        List<File> files = Folders.list(folder).stream()
                .map(Path::toFile)
                .sorted(Comparator.comparingLong(File::lastModified))
                .toList();
        used = files.stream().mapToLong(File::length).sum();
        int count = files.size();
        for (File file : files) {
            long length = file.length();
            if ((used + bytes > capacity || count >= MAX_FILES) && !open.contains(file.getName()) && file.delete()) {
                used -= length;
                count--;
            }
        }
        if (used + bytes > capacity) {
            throw new IOException("kept output is limited to " + ByteSize.ofBytes(capacity));
        }
    }
}
