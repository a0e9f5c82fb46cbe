package dev.bulkhead.runtime.registry;

import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Map;

/** Answers to a guest. */
final class CacheReplies {
    private CacheReplies() {}

    static void file(HttpExchange exchange, FileChannel file) throws IOException {
        OutputStream body = exchange.respond(200, Map.of("Content-Type", "application/octet-stream"), file.size());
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
