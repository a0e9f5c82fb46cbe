package dev.bulkhead.runtime.host;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.Objects.requireNonNull;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/** Files for this user alone, written in ways that an interrupt cannot cut short. */
public final class PrivateFiles {
    static final FileAttribute<Set<PosixFilePermission>> MODE =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));

    private PrivateFiles() {}

    public static void createIfMissing(Path file) throws IOException {
        if (!Files.exists(file)) {
            Files.createFile(file, MODE);
        }
    }

    public static void append(Path file, byte[] content) throws IOException {
        createIfMissing(file);
        try (FileOutputStream out = new FileOutputStream(file.toFile(), true)) {
            out.write(content);
        }
    }

    /** A kill or a power cut leaves the old content or the new. Writers of one file must take turns. */
    public static void replace(Path file, byte[] content) throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".draft");
        Files.deleteIfExists(draft);
        append(draft, content);
        force(draft);
        Files.move(draft, file, ATOMIC_MOVE);
        force(requireNonNull(file.getParent()));
    }

    /** Puts a file and its name on disk. */
    public static void sync(Path file) throws IOException {
        force(file);
        force(requireNonNull(file.getParent()));
    }

    private static void force(Path path) throws IOException {
        // An interrupt would close a FileChannel.
        try (AsynchronousFileChannel channel = AsynchronousFileChannel.open(path)) {
            channel.force(true);
        }
    }
}
