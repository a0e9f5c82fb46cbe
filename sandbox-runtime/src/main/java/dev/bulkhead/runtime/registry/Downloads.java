package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.values.ByteSize;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Fills the store from registries, for one tenant. Nothing is stored, or handed on, before all of it has come and been
 * checked.
 */
final class Downloads {
    static final String NOT_CACHED = "it is not in the package cache, and the policy's packages mode is cache-only";

    static final int MOST_AT_ONCE = 16;

    private static final Duration LONGEST_DOWNLOAD = Duration.ofHours(1);
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(5);

    /** Gets or makes something. */
    @FunctionalInterface
    interface Step<T> {
        T run() throws IOException;
    }

    /** Works an entry out from a file. */
    @FunctionalInterface
    interface Derivation {
        void write(FileChannel source, OutputStream output) throws IOException;
    }

    /** The most bytes to take, and the words for where that limit comes from. */
    record Cap(long bytes, String rule) {
        static final Cap INDEX = new Cap(256L << 20, "the cache's limit for an index");

        CacheProblem exceededBy(String what) {
            return CacheProblem.refused(
                    "Refused " + what + ": it is larger than " + rule + ", which is " + ByteSize.ofBytes(bytes) + ".");
        }
    }

    private final CacheStore store;
    private final Upstream upstream;
    private final KeyLocks locks;
    private final Semaphore turns = new Semaphore(MOST_AT_ONCE, true);

    /** Tenants share {@code upstream} and {@code locks}. */
    Downloads(CacheStore store, Upstream upstream, KeyLocks locks) {
        this.locks = locks;
        this.store = store;
        this.upstream = upstream;
    }

    /** Asks the registry whether the stored page still holds. If the registry is down, the stored one serves. */
    CachedDocument document(Registry registry, URI uri, String accept, String what, Consumer<String> notes)
            throws IOException {
        String key = registry.key(CachedDocument.FORMAT, uri + " " + accept);
        Optional<FileChannel> entry = store.open(key);
        Optional<CachedDocument> stored =
                entry.isPresent() ? Optional.of(CachedDocument.read(entry.get())) : Optional.empty();
        if (registry.offline()) {
            return stored.orElseThrow(() -> notCached(what));
        }
        Map<String, String> headers = new HashMap<>(Map.of("Accept", accept));
        stored.ifPresent(old -> {
            headers.put("If-None-Match", old.etag());
            headers.put("If-Modified-Since", old.etag().isEmpty() ? old.lastModified() : "");
            headers.values().removeIf(String::isEmpty);
        });
        boolean kept = false;
        try {
            Optional<FileChannel> fresh = inTurn(() -> upstream.get(
                    registry,
                    uri,
                    what,
                    headers,
                    reply -> reply.response().getCode() == 304 && stored.isPresent()
                            ? Optional.empty()
                            : Optional.of(store.put(key, output -> {
                                CachedDocument.writeHead(reply, output);
                                copy(reply, output, Cap.INDEX, what);
                            }))));
            kept = fresh.isEmpty();
            return kept ? stored.orElseThrow() : CachedDocument.read(fresh.get());
        } catch (CacheProblem problem) {
            if (!problem.isFailure() || stored.isEmpty()) {
                throw problem;
            }
            notes.accept(problem.getMessage() + " The cache used the copy that it had.");
            kept = true;
            return stored.get();
        } finally {
            if (!kept && stored.isPresent()) {
                stored.get().close();
            }
        }
    }

    /** A file that never changes. It is known by its published hash, since its link may carry a passing token. */
    FileChannel file(Registry registry, URI uri, Optional<Digest> published, Cap cap, String what) throws IOException {
        String key = key(registry, uri, published);
        FileChannel file = storedOr(key, () -> {
            if (registry.offline()) {
                throw notCached(what);
            }
            return once(
                    key,
                    () -> upstream.get(
                            registry,
                            uri,
                            what,
                            Map.of(),
                            reply -> store.put(
                                    key, output -> copyChecked(registry, reply, output, published, cap, what))));
        });
        if (file.size() > cap.bytes()) {
            file.close();
            throw cap.exceededBy(what);
        }
        return file;
    }

    private static void copyChecked(
            Registry registry,
            Upstream.Reply reply,
            OutputStream output,
            Optional<Digest> published,
            Cap cap,
            String what)
            throws IOException {
        MessageDigest digest = Digest.start(published.map(Digest::algorithm).orElse("sha256"));
        copy(reply, new DigestOutputStream(output, digest), cap, what);
        String found = HexFormat.of().formatHex(digest.digest());
        if (published.isPresent() && !published.get().hex().equals(found)) {
            throw CacheProblem.refused(
                    "Refused " + what + ": its " + published.get().algorithm() + " hash is " + found
                            + ", not the one that " + registry + " published. The file is damaged or was replaced.");
        }
    }

    boolean has(Registry registry, URI uri, Optional<Digest> published) {
        return store.has(key(registry, uri, published));
    }

    /** Something that the cache works out from files, and keeps. */
    FileChannel derived(String key, Step<FileChannel> source, Derivation derivation) throws IOException {
        return storedOr(key, () -> {
            try (FileChannel from = source.run()) {
                return once(key, () -> store.put(key, output -> derivation.write(from, output)));
            }
        });
    }

    CacheStore store() {
        return store;
    }

    private FileChannel storedOr(String key, Step<FileChannel> maker) throws IOException {
        Optional<FileChannel> stored = store.open(key);
        return stored.isPresent() ? stored.get() : maker.run();
    }

    /** The turn comes before the lock, so that no tenant waits for an entry that is stuck in another's queue. */
    private FileChannel once(String key, Step<FileChannel> maker) throws IOException {
        return inTurn(() -> {
            locks.lock(key);
            try {
                return storedOr(key, maker);
            } finally {
                locks.unlock(key);
            }
        });
    }

    private <T> T inTurn(Step<T> step) throws IOException {
        try {
            if (!turns.tryAcquire(LONGEST_WAIT.toMillis(), TimeUnit.MILLISECONDS)) {
                throw CacheProblem.failed("This tenant has had " + MOST_AT_ONCE + " downloads under way for "
                        + LONGEST_WAIT.toMinutes() + " minutes, which is the limit. Try again when some have ended.");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        try {
            return step.run();
        } finally {
            turns.release();
        }
    }

    private static String key(Registry registry, URI uri, Optional<Digest> published) {
        return registry.key("file", published.map(Digest::toString).orElseGet(uri::toString));
    }

    static CacheProblem notCached(String what) {
        return CacheProblem.refused("Refused " + what + ": " + NOT_CACHED + ".");
    }

    private static void copy(Upstream.Reply reply, OutputStream output, Cap cap, String what) throws IOException {
        if (reply.response().getCode() != 200) {
            throw new IOException("status 304 to a request with no condition");
        }
        if (reply.response().getEntity() != null && reply.response().getEntity().getContentLength() > cap.bytes()) {
            throw cap.exceededBy(what);
        }
        long start = System.nanoTime();
        InputStream body = reply.body();
        byte[] buffer = new byte[1 << 16];
        long total = 0;
        for (int count; (count = body.read(buffer)) >= 0; ) {
            total += count;
            if (total > cap.bytes()) {
                throw cap.exceededBy(what);
            }
            if (System.nanoTime() - start > LONGEST_DOWNLOAD.toNanos()) {
                throw CacheProblem.failed("Gave up on " + what + " after an hour of downloading.");
            }
            output.write(buffer, 0, count);
        }
    }
}
