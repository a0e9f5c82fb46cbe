package dev.bulkhead.server.rpc;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.protocol.Resource;
import dev.bulkhead.server.protocol.ToolResult;
import io.modelcontextprotocol.modern.McpSchema;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Puts a tool's result into the form that the asking client can use. */
final class CallResults {
    /**
     * How the applications that show results to a model begin their names. Given structured content, some drop the
     * images, and others send a file's base64 to the model as text too. No capability tells them from a program.
     */
    private static final List<String> MODEL_APPLICATIONS =
            List.of("codex-mcp-client", "claude-code", "claude-ai", "cursor-vscode", "Visual Studio Code", "opencode");

    private static final Set<Object> MEDIA = Set.of("image", "audio");

    private CallResults() {}

    static McpSchema.Result present(ToolResult result, Exchange exchange) {
        McpSchema.CallToolResult.Builder reply =
                McpSchema.CallToolResult.builder().isError(result.isError());
        if (result.relayed().isEmpty()) {
            reply.addContent(McpSchema.TextContent.builder(result.text()).build());
        }
        result.relayed()
                .forEach(block -> reply.addContent(JsonRpcCodec.MAPPER.convertValue(block, McpSchema.Content.class)));
        for (ToolResult.Image image : result.images()) {
            reply.addContent(McpSchema.ImageContent.builder(image.base64(), image.mimeType())
                    .build());
        }
        for (Resource file : exchange.takesResourceLinks() ? result.links() : List.<Resource>of()) {
            Map<String, Object> block = ResourceMethods.fields(file);
            block.put("type", "resource_link");
            reply.addContent(JsonRpcCodec.MAPPER.convertValue(block, McpSchema.Content.class));
        }
        if (result.structured().isEmpty() && result.otherValue().isEmpty()) {
            return reply.build();
        }
        if (takesStructured(result, exchange)) {
            reply.structuredContent(result.structuredValue());
        } else if (!result.relayed().isEmpty()) {
            // Only Bulkhead's own text is known to be complete alone.
            JsonNode value = JsonRpcCodec.MAPPER.valueToTree(result.structuredValue());
            if (result.relayed().stream().noneMatch(block -> repeats(block, value))) {
                reply.addContent(McpSchema.TextContent.builder(value.toString()).build());
            }
        }
        return reply.build();
    }

    private static boolean takesStructured(ToolResult result, Exchange exchange) {
        boolean forModel = MODEL_APPLICATIONS.stream().anyMatch(exchange.clientName()::startsWith);
        if (result.otherValue().isPresent()) {
            // The revisions with a handshake allow only an object. Nor has any other value room for notes.
            return exchange.request().revision() != null && !forModel;
        }
        return !forModel || !hasMedia(result);
    }

    private static boolean hasMedia(ToolResult result) {
        return !result.images().isEmpty()
                || result.relayed().stream().anyMatch(block -> MEDIA.contains(block.getOrDefault("type", "")));
    }

    private static boolean repeats(Map<String, Object> block, JsonNode value) {
        try {
            return block.get("text") instanceof String text
                    && (text.equals(value.textValue())
                            || JsonRpcCodec.MAPPER.readTree(text).equals(value));
        } catch (JacksonException notJson) {
            return false;
        }
    }
}
