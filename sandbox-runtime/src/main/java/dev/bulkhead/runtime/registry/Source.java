package dev.bulkhead.runtime.registry;

import java.io.IOException;
import java.net.URI;
import java.nio.channels.FileChannel;
import java.util.Optional;
import java.util.function.Consumer;

/** One registry, as one session gets things from it. */
record Source(Registry registry, Downloads downloads, Consumer<String> notes) {
    private static final Downloads.Cap FILE = new Downloads.Cap(4L << 30, "the cache's limit for a file");

    Document document(String path, String accept, String what) throws IOException {
        return downloads.document(registry, registry.resolve(path), accept, what, notes);
    }

    FileChannel file(URI link, Optional<Digest> digest, String what) throws IOException {
        return file(link, digest, FILE, what);
    }

    FileChannel file(URI link, Optional<Digest> digest, Downloads.Cap cap, String what) throws IOException {
        return downloads.file(registry, link, digest, cap, what);
    }

    Problem malformed(String what) {
        return Problem.failed("The registry " + registry + " sent an index for " + what + " that cannot be read.");
    }
}
