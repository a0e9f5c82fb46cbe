package dev.bulkhead.runtime.registry;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.bulkhead.runtime.host.Folders;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * Files by key, bounded in size; the least recently used go first. Several servers share the folder with no
 * lock: an entry appears whole by a rename, and a reader holds it open, so removing it harms nobody.
 */
final class Store {
    /** A download that is alive writes to its draft far more often than this. */
    private static final Duration ABANDONED = Duration.ofHours(1);

    private static final String DRAFT = ".draft";

    /** Writes an entry. If it throws, nothing is stored. */
    @FunctionalInterface
    interface Content {
        void writeTo(OutputStream output) throws IOException;
    }

    private record Entry(Path file, long size, Instant used) {}

    private final Path folder;
    private final long capacity;
    private long addedSinceTrim;

    Store(Path folder, long capacity) {
        this.folder = folder;
        this.capacity = capacity;
        this.addedSinceTrim = capacity;
    }

    boolean has(String key) {
        return Files.exists(folder.resolve(key));
    }

    Optional<FileChannel> open(String key) throws IOException {
        Path file = folder.resolve(key);
        try {
            Files.setLastModifiedTime(file, FileTime.from(Instant.now()));
            return Optional.of(FileChannel.open(file));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    /** Returns the new entry, open at its start. */
    FileChannel put(String key, Content content) throws IOException {
        Path draft = Folders.createPrivate(folder).resolve(UUID.randomUUID() + DRAFT);
        FileChannel channel = FileChannel.open(draft, CREATE_NEW, READ, WRITE);
        try {
            OutputStream output = new BufferedOutputStream(Channels.newOutputStream(channel), 1 << 16);
            content.writeTo(output);
            output.flush();
            channel.force(false);
            Files.move(draft, folder.resolve(key), ATOMIC_MOVE);
            added(channel.size());
            return channel.position(0);
        } catch (IOException | RuntimeException e) {
            channel.close();
            Files.deleteIfExists(draft);
            throw e;
        }
    }

    /** Listing the folder is slow, so it is trimmed to leave room for what comes before the next listing. */
    private synchronized void added(long size) throws IOException {
        addedSinceTrim += size;
        long room = capacity / 20;
        if (addedSinceTrim <= room) {
            return;
        }
        addedSinceTrim = 0;
        List<Entry> entries = entries();
        long total = entries.stream().mapToLong(Entry::size).sum();
        for (int i = 0; total > capacity - room; i++) {
            Files.deleteIfExists(entries.get(i).file());
            total -= entries.get(i).size();
        }
    }

    private List<Entry> entries() throws IOException {
        List<Entry> entries = new ArrayList<>();
        for (Path file : Folders.list(folder)) {
            BasicFileAttributes attributes;
            try {
                attributes = Files.readAttributes(file, BasicFileAttributes.class);
            } catch (NoSuchFileException removedByAnother) {
                continue;
            }
            Instant used = attributes.lastModifiedTime().toInstant();
            if (!file.toString().endsWith(DRAFT)) {
                entries.add(new Entry(file, attributes.size(), used));
            } else if (used.plus(ABANDONED).isBefore(Instant.now())) {
                Files.deleteIfExists(file);
            }
        }
        entries.sort(Comparator.comparing(Entry::used));
        return entries;
    }
}
