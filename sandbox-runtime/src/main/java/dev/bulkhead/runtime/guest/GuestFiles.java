package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Files as the guest sees them. The agent reads and writes them itself and starts no program for it. */
public final class GuestFiles {
    /** Begins the name of a file that is about to take another's place. */
    public static final String DRAFT_PREFIX = ".bulkhead-draft-";

    /** For a copy or a removal of any size. A file that cannot be replaced by a rename is copied over once all of it has come. */
    private static final Duration LONG_STEP = Duration.ofMinutes(10);

    private static final int MAX_DETAIL_BYTES = 8 << 20;

    private final Channel channel;

    /** A folder's entry. Bytes of the name that are not UTF-8 show as U+FFFD. */
    public record Entry(String name, int mode, long size) {
        public boolean isFolder() {
            return (mode & 0170000) == Stat.FOLDER;
        }
    }

    /** What was read. {@code size} counts a file's bytes or a folder's entries, all of them. */
    public record Found(boolean folder, long size, long modifiedNanos, List<Entry> entries) {}

    /**
     * A file, a folder or a link in full.
     *
     * @param path from the folder that was asked about
     * @param targetMode that of what a link leads to, or 0
     */
    public record Details(
            String path, int mode, long size, long modifiedNanos, Optional<String> link, int targetMode) {}

    /** How to write. */
    public enum Mode {
        REPLACE,
        APPEND
    }

    GuestFiles(Channel channel) {
        this.channel = channel;
    }

    /** Sends up to {@code length} bytes of a file to {@code content}. A folder gives no entries. */
    public Found read(GuestPath path, long offset, long length, OutputStream content)
            throws IOException, InterruptedException {
        long[] left = {length};
        JsonNode result = ask(path, offset, length, 0, message -> {
            left[0] -= Math.max(1, message.payload().length);
            if (left[0] < 0) {
                throw new ProtocolException("more of a file than was asked for");
            }
            content.write(message.payload());
        });
        return found(result, List.of());
    }

    /** Lists a folder in order of name, from the entry at {@code offset}. */
    public Found list(GuestPath path, long offset, int maxEntries) throws IOException, InterruptedException {
        List<Entry> entries = new ArrayList<>();
        JsonNode result = ask(path, offset, 0, maxEntries, message -> {
            if (entries.size() == maxEntries || message.payload().length > 1024) {
                throw new ProtocolException("more of a folder than was asked for");
            }
            JsonNode entry = AgentRequest.parse(message.payload());
            byte[] name = entry.path("name").binaryValue();
            entries.add(new Entry(
                    name == null ? "" : new String(name, UTF_8),
                    entry.path("mode").asInt(),
                    entry.path("size").asLong()));
        });
        return found(result, entries);
    }

    /** With {@code depth} 0, the path itself. Otherwise up to {@code most} entries under it, each folder before its own. */
    public List<Details> inspect(GuestPath path, int depth, int most) throws IOException, InterruptedException {
        List<Details> entries = new ArrayList<>();
        ObjectNode arguments = AgentRequest.arguments()
                .put("path", path.toString())
                .put("depth", depth)
                .put("most", most);
        long[] room = {MAX_DETAIL_BYTES};
        try (AgentRequest request = new AgentRequest(channel, "inspect", arguments.put("room", room[0]))) {
            request.result(AgentRequest.PATIENCE, message -> {
                room[0] -= message.payload().length;
                if (entries.size() == most || room[0] < 0) {
                    throw new ProtocolException("more of a folder than was asked for");
                }
                JsonNode entry = AgentRequest.parse(message.payload());
                entries.add(new Details(
                        entry.path("path").asText(),
                        entry.path("mode").asInt(),
                        entry.path("size").asLong(),
                        entry.path("modified").asLong(),
                        Optional.ofNullable(entry.path("link").textValue()),
                        entry.path("targetMode").asInt()));
            });
        }
        if (depth == 0 && entries.isEmpty()) {
            throw new ProtocolException("no entry for a path that exists");
        }
        return entries;
    }

    /** Within shared folders. It makes the folders above {@code to}. */
    public void move(GuestPath from, GuestPath to) throws IOException, InterruptedException {
        change("move", AgentRequest.arguments().put("path", from.toString()).put("to", to.toString()));
    }

    /** Removes what is in a shared folder, with all that it holds. A path that is not there is no failure. */
    public void remove(GuestPath path) throws IOException, InterruptedException {
        change("remove", AgentRequest.arguments().put("path", path.toString()));
    }

    private void change(String operation, ObjectNode arguments) throws IOException, InterruptedException {
        try (AgentRequest request = new AgentRequest(channel, operation, arguments)) {
            request.result(LONG_STEP, message -> {
                throw new ProtocolException("a message where a result was due");
            });
        }
    }

    private JsonNode ask(GuestPath path, long offset, long length, int maxEntries, AgentRequest.Listener listener)
            throws IOException, InterruptedException {
        try (AgentRequest request = new AgentRequest(
                channel,
                "read",
                AgentRequest.arguments()
                        .put("path", path.toString())
                        .put("offset", offset)
                        .put("length", length)
                        .put("maxEntries", maxEntries))) {
            return request.result(AgentRequest.PATIENCE, listener);
        }
    }

    private static Found found(JsonNode result, List<Entry> entries) {
        return new Found(
                result.path("folder").asBoolean(),
                Math.max(0, result.path("size").asLong()),
                result.path("modified").asLong(),
                entries);
    }

    /** Writes to a shared folder and returns the file's size. Any other place fails with EXDEV. */
    public long writeShared(GuestPath path, byte[] content, Mode mode) throws IOException, InterruptedException {
        return write(path, content, mode, true);
    }

    /** Sends a shared folder to {@code content} as a tar archive. Any other folder fails with EXDEV. */
    public void archive(GuestPath folder, OutputStream content) throws IOException, InterruptedException {
        try (AgentRequest request =
                new AgentRequest(channel, "archive", AgentRequest.arguments().put("path", folder.toString()))) {
            request.result(AgentRequest.PATIENCE, message -> content.write(message.payload()));
        }
    }

    /**
     * As {@link #writeShared}, for content of any length. If reading that fails, the file stays as it was.
     *
     * @param permissions 0 keeps the file's own
     */
    public long upload(GuestPath path, Iterable<byte[]> content, int permissions)
            throws IOException, InterruptedException {
        return upload(path, content, AgentRequest.arguments().put("mode", permissions));
    }

    /** Makes a shared folder, and those above it. */
    public void makeFolder(GuestPath path) throws IOException, InterruptedException {
        upload(path, List.of(), AgentRequest.arguments().put("folder", true));
    }

    private long upload(GuestPath path, Iterable<byte[]> content, ObjectNode arguments)
            throws IOException, InterruptedException {
        arguments.put("path", path.toString()).put("draft", DRAFT_PREFIX + UUID.randomUUID());
        try (AgentRequest request = new AgentRequest(channel, "upload", arguments)) {
            request.sendAll(content);
            return request.result(LONG_STEP, message -> {
                        throw new ProtocolException("a message where a result was due");
                    })
                    .path("size")
                    .asLong();
        }
    }

    /** Writes, as root, to the VM's own disk or memory. */
    public void writeOwn(GuestPath path, byte[] content, Mode mode) throws IOException, InterruptedException {
        write(path, content, mode, false);
    }

    private long write(GuestPath path, byte[] content, Mode mode, boolean sharedOnly)
            throws IOException, InterruptedException {
        try (AgentRequest request = new AgentRequest(
                channel,
                "write",
                AgentRequest.arguments()
                        .put("path", path.toString())
                        .put("append", mode == Mode.APPEND)
                        .put("draft", DRAFT_PREFIX + UUID.randomUUID())
                        .put("sharedOnly", sharedOnly))) {
            request.sendAll(List.of(content));
            return request.result().path("size").asLong();
        }
    }
}
