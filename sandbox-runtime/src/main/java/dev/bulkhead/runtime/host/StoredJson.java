package dev.bulkhead.runtime.host;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.fault.Fault;
import java.io.CharConversionException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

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

    public static void write(Path file, int format, Record content) throws IOException {
        write(file, tree(format, content));
    }

    /** The record's fields follow the format's version, as {@link JsonRecords} writes them. */
    public static ObjectNode tree(int format, Record content) {
        return create(format).setAll(JsonRecords.MAPPER.<ObjectNode>valueToTree(content));
    }

    public static JsonNode read(Path file, int newestFormat) throws IOException {
        return parse(file, newestFormat).orElseThrow(() -> damaged(file));
    }

    public static <T> T read(Path file, int newestFormat, Class<T> type) throws IOException {
        return parse(file, newestFormat).flatMap(json -> bind(json, type)).orElseThrow(() -> damaged(file));
    }

    private static Fault damaged(Path file) {
        return new Fault(Fault.Code.STORAGE_FAILED, file + " is damaged. Restore that one file from a backup.");
    }

    /** A file that does not fit the type is damaged too. */
    public static <T> Optional<T> readIfIntact(Path file, int newestFormat, Class<T> type) throws IOException {
        return readIfIntact(file, newestFormat).flatMap(json -> bind(json, type));
    }

    private static <T> Optional<T> bind(JsonNode json, Class<T> type) {
        try {
            return Optional.of(JsonRecords.bind(json, type));
        } catch (JacksonException e) {
            return Optional.empty();
        }
    }

    /** Empty if the file is missing or damaged. One from a newer Bulkhead is neither, and is refused. */
    public static Optional<JsonNode> readIfIntact(Path file, int newestFormat) throws IOException {
        try {
            return parse(file, newestFormat);
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    private static Optional<JsonNode> parse(Path file, int newestFormat) throws IOException {
        JsonNode content;
        try {
            content = JSON.readTree(Files.readAllBytes(file));
        } catch (JacksonException | CharConversionException e) {
            return Optional.empty();
        }
        int format = content.path("format").asInt();
        if (format > newestFormat) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    file + " has format " + format + ", from a newer Bulkhead. Upgrade Bulkhead to open it.");
        }
        return format < 1 ? Optional.empty() : Optional.of(content);
    }
}
