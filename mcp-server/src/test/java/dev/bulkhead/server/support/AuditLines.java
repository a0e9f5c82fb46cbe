package dev.bulkhead.server.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A state folder's audit log, read as any JSON Lines reader would. */
public record AuditLines(List<JsonNode> records) {
    private static final ObjectMapper JSON = new ObjectMapper();

    public static AuditLines in(Path state) {
        List<JsonNode> records = new ArrayList<>();
        try {
            for (Path file : Folders.list(state.resolve("audit"))) {
                if (file.toString().endsWith(".jsonl")) {
                    String text = Files.readString(file);
                    for (String line : text.substring(0, text.lastIndexOf('\n') + 1)
                            .lines()
                            .toList()) {
                        records.add(JSON.readTree(line));
                    }
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new AuditLines(records);
    }

    /** Those with this value in a field of the record, such as {@code type} or {@code call}, or of its data. */
    public AuditLines with(String field, Object value) {
        return new AuditLines(records.stream()
                .filter(record -> text(record, field).equals(value.toString()))
                .toList());
    }

    /** For each record, the values of those fields that it has, with spaces between. */
    public List<String> show(String... fields) {
        return records.stream()
                .map(record -> Stream.of(fields)
                        .map(field -> text(record, field))
                        .filter(text -> !text.isEmpty())
                        .collect(Collectors.joining(" ")))
                .toList();
    }

    /** The records of the call that ran this code. */
    public AuditLines ofCode(String code) {
        return with(
                "call",
                with("code_sha256", Hashes.of(code.getBytes(UTF_8)))
                        .show("call")
                        .get(0));
    }

    private static String text(JsonNode record, String field) {
        JsonNode value =
                record.has(field) ? record.get(field) : record.path("data").path(field);
        return value.isContainerNode() ? value.toString() : value.asText();
    }
}
