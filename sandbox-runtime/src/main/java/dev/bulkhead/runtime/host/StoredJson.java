package dev.bulkhead.runtime.host;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Small JSON files that last. Each names its format's version, and is replaced whole or not at all. */
public final class StoredJson {
    private static final ObjectMapper JSON = new ObjectMapper();

    private StoredJson() {}

    public static ObjectNode create(int format) {
        return JSON.createObjectNode().put("format", format);
    }

    public static void write(Path file, ObjectNode content) throws IOException {
        Folders.writeAtomically(file, JSON.writerWithDefaultPrettyPrinter().writeValueAsBytes(content));
    }

    public static JsonNode read(Path file, int newestFormat) throws IOException {
        JsonNode content;
        try {
            content = JSON.readTree(Files.readAllBytes(file));
        } catch (JacksonException e) {
            content = JSON.missingNode();
        }
        int format = content.path("format").asInt();
        if (format < 1) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED, file + " is damaged. Restore it from a backup, or remove its folder.");
        }
        if (format > newestFormat) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    file + " has format " + format + ", from a newer Bulkhead. Upgrade Bulkhead to open it.");
        }
        return content;
    }
}
