package dev.bulkhead.runtime.registry;

import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Answers to a guest. */
final class CacheReplies {
    private CacheReplies() {}

    static void file(HttpExchange exchange, FileChannel file) throws IOException {
        file(exchange, file, Optional.empty());
    }

    /** Given a SHA-1 hash in a header, Maven does not ask for it in a second request. */
    static void file(HttpExchange exchange, FileChannel file, Optional<Digest> checked) throws IOException {
        Map<String, String> headers = new HashMap<>(Map.of("Content-Type", "application/octet-stream"));
        checked.filter(digest -> digest.algorithm().equals("sha1"))
                .ifPresent(digest -> headers.put("X-Checksum-SHA1", digest.hex()));
        OutputStream body = exchange.respond(200, headers, file.size());
        if (exchange.method().equals("HEAD")) {
            return;
        }
        ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
        for (long at = 0; file.read(buffer.clear(), at) >= 0; at += buffer.position()) {
            body.write(buffer.array(), 0, buffer.position());
        }
    }

    static CacheProblem unknown(HttpExchange exchange) {
        return CacheProblem.missing("The package cache does not serve " + CacheProblem.quote(exchange.target())
                + ": it has only indexes and files of packages with valid names.");
    }
}
