package dev.bulkhead.runtime.packages;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * Layers of recent installs, kept so that the same install need not run again. A layer is a hard link to a
 * sandbox's file. Servers share the cache with no lock: an entry is a folder that comes and goes by a rename.
 * Each tenant has room of its own, and an entry's image is named for the tenant.
 */
public final class LayerCache {
    /** After this, a request without a version may mean a newer release. */
    static final Duration LIFETIME = Duration.ofHours(24);

    private static final int FORMAT = 1;
    private static final int MAX_ENTRIES = 1000;
    private static final String IMAGE = "layer.erofs";
    private static final String CONTENTS = "contents.json";

    record StoredLayer(@JsonUnwrapped LayerContents contents, String id, Instant made) {}

    private record Entry(Path folder, long size, Instant made) {}

    private final Path folder;
    private final String prefix;
    private final long capacity;

    private LayerCache(Path folder, String tenant, long capacity) {
        this.prefix = Hashes.name(List.of(tenant)) + "-";
        this.folder = folder;
        this.capacity = capacity;
    }

    static LayerCache in(Path state, String tenant, ByteSize capacity) {
        return new LayerCache(state.resolve("recent-layers"), tenant, capacity.bytes());
    }

    /** Removes the entries that have expired. */
    public static void sweep(Path state) throws IOException {
        in(state, "", ByteSize.ofBytes(Long.MAX_VALUE)).trim(Instant.now());
    }

    /** Links the layer at {@code image}. An entry that is old, damaged or being replaced counts as missing. */
    Optional<LayerContents> take(String key, Path image, Instant now) throws IOException {
        Path entry = folder.resolve(key);
        try {
            StoredLayer stored = StoredJson.read(entry.resolve(CONTENTS), FORMAT, StoredLayer.class);
            if (stored.made().plus(LIFETIME).isBefore(now)) {
                return Optional.empty();
            }
            // The image's name is the entry's own, so it cannot be that of an entry which took this one's place.
            Files.createLink(image, entry.resolve(stored.id() + IMAGE));
            return Optional.of(stored.contents());
        } catch (NoSuchFileException | Fault e) {
            return Optional.empty();
        }
    }

    void put(String key, Path image, LayerContents contents, Instant now) throws IOException {
        String id = prefix + UUID.randomUUID() + "-";
        Path draft = Folders.createPrivate(folder.resolve(id + "draft"));
        try {
            Files.createLink(draft.resolve(id + IMAGE), image);
            StoredJson.write(draft.resolve(CONTENTS), FORMAT, new StoredLayer(contents, id, now));
            remove(folder.resolve(key));
            Folders.publish(draft, folder.resolve(key));
        } finally {
            Folders.delete(draft);
        }
        trim(now);
    }

    /** Removes what has expired, and then this tenant's oldest entries until the rest fit. */
    void trim(Instant now) throws IOException {
        List<Entry> entries = new ArrayList<>();
        for (Path entry : Folders.list(folder)) {
            try {
                long size = 0;
                boolean own = false;
                for (Path file : Folders.list(entry)) {
                    size += Files.size(file);
                    own |= file.getFileName().toString().startsWith(prefix);
                }
                Instant made = Files.getLastModifiedTime(entry).toInstant();
                if (made.plus(LIFETIME).isBefore(now)) {
                    remove(entry);
                } else if (own) {
                    entries.add(new Entry(entry, size, made));
                }
            } catch (NoSuchFileException removedByAnother) {
                // It takes no room any more.
            }
        }
        entries.sort(Comparator.comparing(Entry::made).reversed());
        long total = 0;
        for (int i = 0; i < entries.size(); i++) {
            Entry entry = entries.get(i);
            if (i >= MAX_ENTRIES || total + entry.size() > capacity) {
                remove(entry.folder());
            } else {
                total += entry.size();
            }
        }
    }

    private void remove(Path entry) throws IOException {
        Path aside = folder.resolve(UUID.randomUUID() + "-old");
        try {
            Folders.delete(Files.move(entry, aside));
        } catch (NoSuchFileException absent) {
            // There was none, or another server has removed it.
        }
    }
}
