package dev.bulkhead.runtime.registry;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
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
 * Files by key, as one tenant uses them. Tenants share each file, KEY, and each holds it by a hard link of its own,
 * KEY@TENANT. A tenant's links are bounded in size, and its least recently used go first. A file goes with its last
 * link, so no tenant can push out another's.
 *
 * <p>Several servers share the folder with no lock: an entry appears whole by a rename, and a reader holds it open, so
 * removing it harms nobody.
 */
final class CacheStore {
    /** A download that is alive writes to its draft far more often than this. */
    private static final Duration ABANDONED = Duration.ofHours(1);

    /** For a file that no tenant holds, such as one from a server that made no links. */
    private static final Duration KEPT_UNHELD = Duration.ofDays(90);

    private static final String DRAFT = ".draft";

    /** Writes an entry. If it throws, nothing is stored. */
    @FunctionalInterface
    interface Content {
        void writeTo(OutputStream output) throws IOException;
    }

    private record Entry(String key, long size, Instant used) {}

    private final Path folder;
    private final String suffix;
    private final long capacity;
    private long addedSinceTrim;

    CacheStore(Path folder, String tenant, long capacity) {
        this.folder = folder;
        this.suffix = "@" + Hashes.name(List.of(tenant));
        this.capacity = capacity;
        this.addedSinceTrim = capacity;
    }

    boolean has(String key) {
        return Files.exists(folder.resolve(key)) || Files.exists(held(key));
    }

    /** The newest content that any tenant has stored. From then on it counts for this one too. */
    Optional<FileChannel> open(String key) throws IOException {
        Path shared = folder.resolve(key);
        Optional<FileChannel> entry = use(shared);
        if (entry.isEmpty()) {
            return use(held(key));
        }
        try {
            if (!Files.exists(held(key)) || !Files.isSameFile(shared, held(key))) {
                link(shared, held(key));
                added(entry.get().size());
            }
        } catch (NoSuchFileException removedByAnother) {
            // It is open, so it serves once more.
        } catch (IOException e) {
            entry.get().close();
            throw e;
        }
        return entry;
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
            link(draft, held(key));
            Files.move(draft, folder.resolve(key), ATOMIC_MOVE);
            added(channel.size());
            return channel.position(0);
        } catch (IOException | RuntimeException e) {
            channel.close();
            Files.deleteIfExists(draft);
            throw e;
        }
    }

    private Path held(String key) {
        return folder.resolve(key + suffix);
    }

    private static Optional<FileChannel> use(Path file) throws IOException {
        try {
            Files.setLastModifiedTime(file, FileTime.from(Instant.now()));
            return Optional.of(FileChannel.open(file));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    /** Replaces whatever has the name. */
    private void link(Path file, Path name) throws IOException {
        Path draft = Files.createLink(folder.resolve(UUID.randomUUID() + DRAFT), file);
        try {
            Files.move(draft, name, ATOMIC_MOVE);
        } finally {
            // A rename does nothing if both names are links to one file.
            Files.deleteIfExists(draft);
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
        List<Entry> entries = sweep();
        long total = entries.stream().mapToLong(Entry::size).sum();
        for (int i = 0; total > capacity - room; i++) {
            Files.deleteIfExists(held(entries.get(i).key()));
            removeIfUnheld(folder.resolve(entries.get(i).key()));
            total -= entries.get(i).size();
        }
    }

    private static void removeIfUnheld(Path shared) throws IOException {
        try {
            if (Files.getAttribute(shared, "unix:nlink").equals(1)) {
                Files.delete(shared);
            }
        } catch (NoSuchFileException removedByAnother) {
            // It takes no room any more.
        }
    }

    /** Removes what has been left behind, and returns this tenant's entries, the least recently used first. */
    private List<Entry> sweep() throws IOException {
        List<Entry> entries = new ArrayList<>();
        for (Path file : Folders.list(folder)) {
            String name = file.getFileName().toString();
            if (name.contains("@") && !name.endsWith(suffix)) {
                continue;
            }
            BasicFileAttributes attributes;
            try {
                attributes = Files.readAttributes(file, BasicFileAttributes.class);
            } catch (NoSuchFileException removedByAnother) {
                continue;
            }
            Instant used = attributes.lastModifiedTime().toInstant();
            if (name.endsWith(suffix)) {
                entries.add(new Entry(name.substring(0, name.indexOf('@')), attributes.size(), used));
            } else if (name.endsWith(DRAFT) && used.plus(ABANDONED).isBefore(Instant.now())) {
                Files.deleteIfExists(file);
            } else if (used.plus(KEPT_UNHELD).isBefore(Instant.now())) {
                removeIfUnheld(file);
            }
        }
        entries.sort(Comparator.comparing(Entry::used));
        return entries;
    }
}
