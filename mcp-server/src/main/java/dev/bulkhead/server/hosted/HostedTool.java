package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.SandboxTasks;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One of a server's tools, as it was accepted.
 *
 * @param name the server's own
 */
public record HostedTool(HostedServerState hosted, String name, JsonNode definition) {
    private static final TypeReference<Map<String, Object>> MAP = new TypeReference<>() {};

    public String offeredName() {
        return hosted.server.offeredName(name);
    }

    /** Whether each sandbox has its own instance. */
    public boolean livesInSandboxes() {
        return hosted.livesInSandboxes();
    }

    public boolean declares(String argument) {
        return definition.at("/inputSchema/properties").has(argument);
    }

    /** The output schema is not offered: a result that is cut, or that names a job, would not fit it. */
    public ToolSpec spec(Map<String, Object> moreProperties) {
        ObjectNode schema =
                definition.path("inputSchema").<ObjectNode>deepCopy().put("type", "object");
        schema.withObjectProperty("properties").setAll(JsonRpcConnection.JSON.<ObjectNode>valueToTree(moreProperties));
        JsonNode hints = definition.path("annotations");
        boolean readOnly = hints.path("readOnlyHint").asBoolean(false);
        return new ToolSpec(
                offeredName(),
                definition.path("title").asText(hints.path("title").asText(name)),
                definition.path("description").asText(""),
                JsonRpcConnection.JSON.convertValue(schema, MAP),
                readOnly,
                hints.path("destructiveHint").asBoolean(!readOnly),
                hints.path("idempotentHint").asBoolean(false),
                hints.path("openWorldHint")
                        .asBoolean(!hosted.rights().egress().allow().isEmpty()));
    }

    /** The context's sandbox is entered only if the server {@linkplain #livesInSandboxes lives in it}. */
    public HostedCallReport call(
            SandboxTasks tasks, CallContext context, Map<String, Object> arguments, Optional<TraceParent> trace)
            throws InterruptedException {
        Map<String, Object> typed = new LinkedHashMap<>(arguments);
        typed.replaceAll(this::typed);
        HostedCall call = new HostedCall(tasks, this, context, typed, trace);
        return (HostedCallReport) tasks.perform(context, offeredName(), call, call::run);
    }

    /** A terminal and some clients send every value as a string. The server checks what comes of it. */
    Object typed(String argument, Object given) {
        String type = definition
                .at("/inputSchema/properties")
                .path(argument)
                .path("type")
                .asText();
        if (!(given instanceof String text) || !type.matches("integer|number|boolean|array|object")) {
            return given;
        }
        try {
            JsonNode value = JsonRpcConnection.JSON.readTree(text);
            if (switch (type) {
                case "array" -> value.isArray();
                case "object" -> value.isObject();
                case "boolean" -> value.isBoolean();
                default -> value.isNumber();
            }) {
                return value;
            }
        } catch (JacksonException e) {
            // It is plain text.
        }
        return type.equals("array") && !text.isEmpty() ? List.of(text) : given;
    }
}
