package dev.bulkhead.server.hosted;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.server.protocol.ToolResult;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Builds one result afresh from a server's reply: known fields only, cleared of secrets, and bounded. */
final class HostedResults {
    private static final int MAX_BLOCKS = 100;
    private static final int MAX_BINARIES = 8;
    private static final int MAX_BINARY_BYTES = 3 << 20;
    private static final int MAX_LABEL = 2048;
    private static final String ANY_TYPE = "application/octet-stream";

    private final ReplyRedactor replyRedactor;
    private final ByteSize limit;
    private final Set<String> notes;
    private final List<Map<String, Object>> blocks = new ArrayList<>();
    private final List<String> texts = new ArrayList<>();
    private int room;
    private int binaries;
    private int binaryBytes;

    /** {@code limit} bounds the text, and again the structured content, since clients show only one of them. */
    HostedResults(ReplyRedactor replyRedactor, ByteSize limit, List<String> notes) {
        this.replyRedactor = replyRedactor;
        this.limit = limit;
        this.notes = new LinkedHashSet<>(notes);
        room = (int) limit.bytes();
    }

    ToolResult of(JsonNode reply) {
        JsonNode result = reply.path("result");
        boolean complete = result.isObject()
                && result.path("resultType").asText("complete").equals("complete");
        if (complete) {
            result.path("content").valueStream().limit(MAX_BLOCKS).forEach(this::add);
            if (result.path("content").size() > MAX_BLOCKS) {
                notes.add("The result has more than " + MAX_BLOCKS + " parts, and the rest are left out.");
            }
        } else if (reply.hasNonNull("error")) {
            addText(cut(
                    "The server answered with error " + reply.at("/error/code").asInt() + ": "
                            + reply.at("/error/message").asText()));
        } else {
            addText(
                    "The server gave no result. It may have asked for sampling, roots or elicitation, which a hosted server is not offered.");
        }
        JsonNode given = complete ? result.path("structuredContent") : JsonRpcConnection.JSON.missingNode();
        if (blocks.isEmpty()) {
            addText(given.isMissingNode() ? "" : cut(replyRedactor.json(given).toString()));
        }
        JsonNode value = bounded(given);
        Map<String, Object> structured = value.isObject()
                ? JsonRpcConnection.JSON.convertValue(value, new TypeReference<LinkedHashMap<String, Object>>() {})
                : new LinkedHashMap<>();
        if (!notes.isEmpty()) {
            List<String> told = notes.stream().map(replyRedactor::text).toList();
            addText(told.stream().map(note -> "[" + note + "]").collect(Collectors.joining("\n")));
            if (!structured.isEmpty()) {
                structured.put("bulkhead_notes", told);
            }
        }
        return new ToolResult(
                String.join("\n", texts),
                structured,
                List.of(),
                !complete || result.path("isError").asBoolean(),
                blocks,
                value.isObject() || value.isMissingNode() || value.isNull()
                        ? Optional.empty()
                        : Optional.of(JsonRpcConnection.JSON.convertValue(value, Object.class)));
    }

    private JsonNode bounded(JsonNode given) {
        JsonNode clear = replyRedactor.json(given);
        if (clear.toString().getBytes(UTF_8).length > limit.bytes()) {
            notes.add("The structured content is left out: it is larger than " + limit + " (limits.output).");
            return JsonRpcConnection.JSON.missingNode();
        }
        return clear;
    }

    private void add(JsonNode block) {
        String type = block.path("type").asText();
        JsonNode resource = block.path("resource");
        switch (type) {
            case "text" -> {
                if (room > 0) {
                    addText(cut(block.path("text").asText()));
                } else {
                    noteCut();
                }
            }
            case "image", "audio" -> {
                String mime = mimeType(block);
                binary(mime.startsWith(type + "/") ? block.path("data") : JsonRpcConnection.JSON.missingNode())
                        .ifPresent(data -> add(
                                "[" + type + ", " + mime + "]", Map.of("type", type, "mimeType", mime, "data", data)));
            }
            case "resource" ->
                label(resource.path("uri")).ifPresent(uri -> {
                    if (resource.has("text")) {
                        String text = cut(resource.path("text").asText());
                        add(text, resource(uri, resource, "text", text));
                    } else {
                        binary(resource.path("blob"))
                                .ifPresent(
                                        data -> add("[resource " + uri + "]", resource(uri, resource, "blob", data)));
                    }
                });
            case "resource_link" ->
                label(block.path("uri")).ifPresent(uri -> {
                    Map<String, Object> link = new LinkedHashMap<>(Map.of("type", type, "uri", uri, "name", uri));
                    for (String field : List.of("name", "title", "description", "mimeType")) {
                        if (block.path(field).isTextual()) {
                            label(block.path(field)).ifPresent(text -> link.put(field, text));
                        }
                    }
                    add("[link " + uri + "]", link);
                });
            default -> notes.add("A part of an unknown type is left out.");
        }
    }

    private Map<String, Object> resource(String uri, JsonNode given, String field, String content) {
        Map<String, Object> inner = new LinkedHashMap<>(Map.of("uri", uri, field, content));
        if (given.has("mimeType")) {
            inner.put("mimeType", mimeType(given));
        }
        return Map.of("type", "resource", "resource", inner);
    }

    private void add(String text, Map<String, Object> block) {
        texts.add(text);
        blocks.add(block);
    }

    private void addText(String text) {
        add(text, Map.of("type", "text", "text", text));
    }

    private String mimeType(JsonNode block) {
        String type = replyRedactor.text(block.path("mimeType").asText());
        return type.matches("[\\w.+-]{1,64}/[\\w.+-]{1,127}(; ?[\\w-]{1,32}=[\\w.-]{1,32})?") ? type : ANY_TYPE;
    }

    /** Text that is of no use unless it is whole. */
    private Optional<String> label(JsonNode given) {
        String text = replyRedactor.text(given.asText());
        int size = text.getBytes(UTF_8).length;
        if (size == 0 || size > Math.min(room, MAX_LABEL)) {
            notes.add("A resource's address or label is empty, or too long for the result, and is left out.");
            return Optional.empty();
        }
        room -= size;
        return Optional.of(text);
    }

    private String cut(String text) {
        byte[] bytes = replyRedactor.text(text).getBytes(UTF_8);
        int end = Math.min(room, bytes.length);
        room -= end;
        if (end < bytes.length) {
            noteCut();
            while (end > 0 && (bytes[end] & 0xc0) == 0x80) {
                end--;
            }
        }
        return new String(bytes, 0, end, UTF_8);
    }

    private void noteCut() {
        notes.add("The result was cut at " + limit + " (limits.output). Ask for less at a time.");
    }

    /** To change a secret's bytes would break the format, so data that holds one is withheld whole. */
    private Optional<String> binary(JsonNode base64) {
        byte[] data = base64.isTextual() ? decode(base64.asText()) : new byte[0];
        if (data.length == 0) {
            notes.add("A binary part is empty, or has no valid type or base64, and is left out.");
        } else if (binaries == MAX_BINARIES || binaryBytes + data.length > MAX_BINARY_BYTES) {
            notes.add("Not all binary parts are shown: a result holds " + MAX_BINARIES + " and 3 MiB of them at most.");
        } else if (holdsSecret(data)) {
            notes.add("A binary part holds a secret, and is withheld.");
        } else {
            binaries++;
            binaryBytes += data.length;
            return Optional.of(Base64.getEncoder().encodeToString(data));
        }
        return Optional.empty();
    }

    private boolean holdsSecret(byte[] data) {
        byte[] encoded = Base64.getEncoder().encode(data);
        return !Arrays.equals(replyRedactor.bytes(data), data) || !Arrays.equals(replyRedactor.bytes(encoded), encoded);
    }

    private static byte[] decode(String base64) {
        try {
            return Base64.getDecoder().decode(base64.replaceAll("[\r\n]", ""));
        } catch (IllegalArgumentException e) {
            return new byte[0];
        }
    }
}
