package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** One server's {@link ToolPins} in the state folder, which every process with the same policy shares. */
final class PinFile {
    private static final int FORMAT = 1;
    private static final Duration LOCK_PATIENCE = Duration.ofSeconds(20);

    private final String source;
    private final ToolName server;
    private final Path folder;
    private final Path file;

    PinFile(Path state, String source, ToolName server) {
        this.source = source;
        this.server = server;
        folder = state.resolve("pins").resolve(server + "-" + Hashes.name(List.of(source, server.id())));
        file = folder.resolve("pins.json");
    }

    /** Changes whenever the content does. */
    Object stamp() {
        try {
            return Files.readAttributes(file, "unix:ino,size,ctime");
        } catch (IOException e) {
            return "none";
        }
    }

    /** In a damaged file nothing is accepted: to count it as missing would accept whatever the server lists next. */
    Optional<ToolPins> read() throws IOException {
        if (!Files.exists(file)) {
            return Optional.empty();
        }
        JsonNode stored = StoredJson.readIfIntact(file, FORMAT).orElseGet(() -> StoredJson.create(FORMAT));
        Set<String> seenBy =
                stored.path("seenBy").valueStream().map(JsonNode::asText).collect(Collectors.toSet());
        return Optional.of(new ToolPins(
                stored.path("program").asText(),
                tools(stored.path("accepted")),
                tools(stored.path("seen")),
                seenBy.isEmpty() ? Set.of(ToolPins.EVERYONE) : seenBy));
    }

    private static Map<String, JsonNode> tools(JsonNode stored) {
        Map<String, JsonNode> tools = new LinkedHashMap<>();
        stored.properties().forEach(tool -> tools.put(tool.getKey(), tool.getValue()));
        return tools;
    }

    ToolPins update(Function<Optional<ToolPins>, ToolPins> change) throws IOException, InterruptedException {
        try (FolderLock unused = FolderLock.acquire(Folders.createPrivate(folder), LOCK_PATIENCE, () -> {})) {
            Optional<ToolPins> old = read();
            ToolPins next = change.apply(old);
            if (!old.equals(Optional.of(next))) {
                ObjectNode stored = StoredJson.create(FORMAT)
                        .put("policy", source)
                        .put("server", server.id())
                        .put("program", next.program());
                stored.putObject("accepted").setAll(next.accepted());
                stored.putObject("seen").setAll(next.seen());
                next.seenBy().forEach(stored.putArray("seenBy")::add);
                StoredJson.write(file, stored);
            }
            return next;
        }
    }
}
