package dev.bulkhead.runtime.registry;

import java.io.IOException;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Parsed indexes that a session has just used, so that fetching a file does not fetch its index again. */
final class RecentIndexes<T> {
    private static final Duration LIFETIME = Duration.ofMinutes(5);
    private static final int MOST_FILES = 50_000;

    /** Reads an index. */
    @FunctionalInterface
    interface Loader<T> {
        T load() throws IOException;
    }

    private record Entry<T>(T value, long loaded, int files) {}

    private final ToIntFunction<T> files;
    private final Map<String, Entry<T>> entries = new LinkedHashMap<>();
    private long total;

    /** {@code files} counts the files that an index lists, which is what its memory grows with. */
    RecentIndexes(ToIntFunction<T> files) {
        this.files = files;
    }

    T get(String name, Loader<T> loader) throws IOException {
        T value = find(name);
        if (value == null) {
            value = loader.load();
            put(name, new Entry<>(value, System.nanoTime(), 1 + files.applyAsInt(value)));
        }
        return value;
    }

    synchronized @Nullable T find(String name) {
        Entry<T> entry = entries.get(name);
        return entry == null || System.nanoTime() - entry.loaded() > LIFETIME.toNanos() ? null : entry.value();
    }

    private synchronized void put(String name, Entry<T> entry) {
        Entry<T> old = entries.remove(name);
        total += entry.files() - (old == null ? 0 : old.files());
        for (Iterator<Entry<T>> oldest = entries.values().iterator(); total > MOST_FILES && oldest.hasNext(); ) {
            total -= oldest.next().files();
            oldest.remove();
        }
        entries.put(name, entry);
    }
}
