package dev.bulkhead.server.importing;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.dataformat.toml.TomlMapper;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Finds the servers in a client's settings. */
final class SettingsFile {
    private static final int LARGEST = 64 << 20;
    private static final List<String> PLACES =
            List.of("/mcpServers", "/servers", "/mcp/servers", "/mcp.servers", "/mcp_servers");

    /** {@code project} is where the server's relative paths start. */
    record Server(String name, JsonNode settings, Path project) {}

    private SettingsFile() {}

    static List<Server> read(Path file) {
        JsonNode root = parse(file);
        Path folder = file.resolveSibling("");
        Path project = folder.endsWith(".vscode") || folder.endsWith(".cursor") ? folder.resolveSibling("") : folder;
        List<Server> servers = new ArrayList<>();
        PLACES.forEach(place -> add(root.at(place), project, servers));
        // Claude Code keeps each project's own servers in the user's file.
        root.path("projects")
                .properties()
                .forEach(entry -> add(entry.getValue().path("mcpServers"), folder.resolve(entry.getKey()), servers));
        if (servers.isEmpty()) {
            throw refusal(file, "lists no servers under mcpServers, servers or mcp_servers");
        }
        return servers;
    }

    private static void add(JsonNode listed, Path project, List<Server> servers) {
        listed.properties().forEach(entry -> servers.add(new Server(entry.getKey(), entry.getValue(), project)));
    }

    private static JsonNode parse(Path file) {
        boolean toml = file.toString().endsWith(".toml");
        ObjectMapper mapper = toml
                ? new TomlMapper()
                : JsonMapper.builder()
                        .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
                        .build();
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LARGEST + 1);
            if (bytes.length > LARGEST) {
                throw refusal(file, "is larger than " + (LARGEST >> 20) + " MiB");
            }
            return mapper.readTree(bytes);
        } catch (JsonProcessingException e) {
            // The parser's own words would quote the file.
            JsonLocation place = e.getLocation();
            throw refusal(
                    file,
                    "is not valid " + (toml ? "TOML" : "JSON")
                            + (place == null ? "" : " at line " + place.getLineNr()));
        } catch (NoSuchFileException e) {
            throw refusal(file, "does not exist");
        } catch (IOException e) {
            throw refusal(file, "cannot be read");
        }
    }

    private static Fault refusal(Path file, String problem) {
        return new Fault(
                Fault.Code.INVALID_ARGUMENT,
                file + " " + problem + ". Give a client's settings, such as .mcp.json, mcp.json or config.toml.");
    }
}
