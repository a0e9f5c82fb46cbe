package dev.bulkhead.runtime.host;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/** Bulkhead's own folders, some of which hold trees that a guest made. */
public final class Folders {
    private Folders() {}

    /** Makes a folder and its missing parents, for this user alone. */
    public static Path createPrivate(Path folder) throws IOException {
        return Files.createDirectories(
                folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }

    /** The entries in order of name, and none if the folder is missing. */
    public static List<Path> list(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        }
    }

    /** The disk that a file, or the files in a folder, take. What is missing takes none. */
    public static long allocated(Path path) {
        try (Descriptor top = Descriptor.of(path)) {
            long blocks = top.stat().blocks();
            for (Descriptor.Entry entry :
                    top.stat().isFolder() ? top.list(Integer.MAX_VALUE) : List.<Descriptor.Entry>of()) {
                blocks += top.stat(entry.name()).blocks();
            }
            return blocks * 512;
        } catch (IOException e) {
            return 0;
        }
    }

    /** Replaces a file so that a kill or a power cut leaves the old content or the new. */
    public static void writeAtomically(Path file, byte[] content) throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".draft");
        Files.write(draft, content);
        publish(draft, file);
    }

    /** Moves a damaged file out of the way of a new one, and tells the operator. {@code effect} is a sentence. */
    public static void setAside(Path file, String effect) throws IOException {
        Path aside = Files.move(file, file.resolveSibling(file.getFileName() + ".damaged"), REPLACE_EXISTING);
        System.getLogger(Folders.class.getName())
                .log(
                        System.Logger.Level.WARNING,
                        file + " was damaged, and is kept as " + aside.getFileName() + ". " + effect);
    }

    /** Puts a finished file, or a folder of files, on disk and then in its place. */
    public static void publish(Path draft, Path place) throws IOException {
        for (Path file : list(draft)) {
            sync(file);
        }
        sync(draft);
        Files.move(draft, place, ATOMIC_MOVE);
    }

    private static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }

    /** Removes a tree of any depth, with any names and modes, without following links. */
    public static void delete(Path tree) throws IOException {
        if (!Files.isDirectory(tree, LinkOption.NOFOLLOW_LINKS)) {
            Files.deleteIfExists(tree);
            return;
        }
        try (Descriptor top = Descriptor.of(tree)) {
            empty(top);
        }
        Files.delete(tree);
    }

    /** Removes all that is in a folder, as {@link #delete} would. */
    public static void empty(Descriptor top) throws Errno {
        // Subfolders move up to the top before they are emptied, so depth costs nothing.
        Deque<FileName> pending = new ArrayDeque<>();
        empty(top, top, pending);
        while (!pending.isEmpty()) {
            FileName name = pending.pop();
            try (Descriptor folder = top.folder(name)) {
                empty(folder, top, pending);
            }
            top.remove(name, true);
        }
    }

    private static void empty(Descriptor folder, Descriptor top, Deque<FileName> pending) throws Errno {
        folder.setMode(0700);
        for (Descriptor.Entry entry : folder.list(Integer.MAX_VALUE)) {
            if (!folder.stat(entry.name()).isFolder()) {
                folder.remove(entry.name(), false);
                continue;
            }
            try (Descriptor child = folder.folder(entry.name())) {
                child.setMode(0700);
            }
            FileName moved = FileName.of(UUID.randomUUID().toString());
            folder.rename(entry.name(), top, moved, true);
            pending.push(moved);
        }
    }
}
