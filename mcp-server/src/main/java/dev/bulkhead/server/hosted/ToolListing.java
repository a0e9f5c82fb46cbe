package dev.bulkhead.server.hosted;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.tools.HostedServer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A server's list of tools, cut down to what is pinned and offered. */
final class ToolListing {
    static final int MAX_TOOLS = 500;
    private static final int MAX_DEFINITION = 64 << 10;
    private static final int MAX_TOTAL = 2 << 20;
    /** The longest name that the usual model APIs take. One that they refuse fails a client's whole request. */
    private static final int MAX_NAME = 64;

    private static final int MAX_PROBLEMS = 20;
    private static final List<String> PINNED =
            List.of("title", "description", "inputSchema", "outputSchema", "annotations");

    private final HostedServer server;
    private final ReplyRedactor replyRedactor;
    private final Map<String, JsonNode> tools = new LinkedHashMap<>();
    private final Set<String> offeredNames = new HashSet<>();
    private final List<String> problems = new ArrayList<>();
    private int total;

    ToolListing(HostedServer server, ReplyRedactor replyRedactor) {
        this.server = server;
        this.replyRedactor = replyRedactor;
    }

    void add(JsonNode tool) {
        String name = tool.path("name").asText();
        ObjectNode definition = JsonNodeFactory.instance.objectNode();
        for (String field : PINNED) {
            if (tool.hasNonNull(field)) {
                definition.set(field, replyRedactor.json(tool.get(field)));
            }
        }
        int size = definition.toString().getBytes(UTF_8).length;
        Optional<String> problem = problem(name, definition, size);
        if (problem.isEmpty()) {
            tools.put(name, definition);
            offeredNames.add(server.offeredName(name));
            total += size;
        } else if (problems.size() < MAX_PROBLEMS) {
            problems.add("The tool '" + replyRedactor.line(name, 80) + "' of the server " + server.name()
                    + " is left out: " + problem.get() + ".");
        }
    }

    private Optional<String> problem(String name, JsonNode definition, int size) {
        int room = MAX_NAME - server.prefix().length();
        if (!name.matches("[A-Za-z0-9_./-]{1," + room + "}")
                || !replyRedactor.text(name).equals(name)) {
            return Optional.of("a name needs 1 to " + room + " letters, digits and _./-, and no secret in it");
        }
        if (offeredNames.contains(server.offeredName(name))) {
            return Optional.of("an earlier tool has the same name");
        }
        if (!isObjectSchema(definition.path("inputSchema"))) {
            return Optional.of("its inputSchema does not describe an object");
        }
        if (size > MAX_DEFINITION || total + size > MAX_TOTAL || tools.size() == MAX_TOOLS) {
            return Optional.of("a server may list " + MAX_TOOLS + " tools, of 64 KiB each and 2 MiB in all");
        }
        return Optional.empty();
    }

    /** Clients refuse a whole list for one schema that is not of this shape. */
    private static boolean isObjectSchema(JsonNode schema) {
        JsonNode properties = schema.path("properties");
        JsonNode required = schema.path("required");
        return schema.isObject()
                && (!schema.has("type") || schema.path("type").asText().equals("object"))
                && (properties.isMissingNode()
                        || (properties.isObject() && properties.valueStream().allMatch(JsonNode::isObject)))
                && (required.isMissingNode()
                        || (required.isArray() && required.valueStream().allMatch(JsonNode::isTextual)));
    }

    /** Definitions by the server's own names. */
    Map<String, JsonNode> tools() {
        return Collections.unmodifiableMap(tools);
    }

    List<String> problems() {
        return problems;
    }
}
