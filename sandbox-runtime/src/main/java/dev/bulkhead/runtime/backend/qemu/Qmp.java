package dev.bulkhead.runtime.backend.qemu;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.JsonRecords;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import jnr.unixsocket.UnixSocketChannel;

/**
 * QEMU's control protocol. An interrupt does not end a read on this socket, so whoever calls must
 * kill QEMU when their deadline passes.
 */
final class Qmp implements AutoCloseable {
    private static final int MAX_LINE = 64 * 1024;

    private final UnixSocketChannel socket;
    private final ByteBuffer received = ByteBuffer.allocate(4096).limit(0);
    private String migration = "";

    Qmp(UnixSocketChannel socket) {
        this.socket = socket;
    }

    synchronized void begin() throws IOException {
        execute("qmp_capabilities", Map.of());
        execute(
                "migrate-set-capabilities",
                Map.of("capabilities", List.of(Map.of("capability", "events", "state", true))));
    }

    synchronized void execute(String command, Map<String, Object> arguments) throws IOException {
        ByteBuffer request = ByteBuffer.wrap(
                JsonRecords.MAPPER.writeValueAsBytes(Map.of("execute", command, "arguments", arguments)));
        while (request.hasRemaining()) {
            socket.write(request);
        }
        JsonNode reply = readUntil(message -> message.has("return") || message.has("error"));
        if (reply.has("error")) {
            throw new IOException(
                    command + ": " + reply.path("error").path("desc").asText());
        }
    }

    synchronized void awaitMigration() throws IOException {
        List<String> ends = List.of("completed", "failed", "cancelled");
        if (!ends.contains(migration)) {
            readUntil(message -> ends.contains(migration));
        }
        String outcome = migration;
        migration = "";
        if (!outcome.equals("completed")) {
            throw new IOException("loading the saved state " + outcome);
        }
    }

    private JsonNode readUntil(Predicate<JsonNode> wanted) throws IOException {
        while (true) {
            JsonNode message = JsonRecords.MAPPER.readTree(readLine());
            if (message.path("event").asText().equals("MIGRATION")) {
                migration = message.path("data").path("status").asText();
            }
            if (wanted.test(message)) {
                return message;
            }
        }
    }

    private byte[] readLine() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        while (line.size() < MAX_LINE) {
            if (!received.hasRemaining()) {
                int size = socket.read(received.clear());
                received.flip();
                if (size <= 0) {
                    throw new EOFException("QEMU ended");
                }
            }
            byte next = received.get();
            if (next == '\n') {
                return line.toByteArray();
            }
            line.write(next);
        }
        throw new IOException("QEMU sent a line of over " + MAX_LINE + " bytes");
    }

    @Override
    public synchronized void close() throws IOException {
        socket.close();
    }
}
