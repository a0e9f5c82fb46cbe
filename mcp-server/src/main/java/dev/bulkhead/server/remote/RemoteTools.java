package dev.bulkhead.server.remote;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.protocol.ToolSpec;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.modern.client.McpSyncClient;
import io.modelcontextprotocol.modern.client.transport.HttpClientMcpTransport;
import io.modelcontextprotocol.modern.client.transport.McpHttpRequestCustomizer;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import reactor.core.Exceptions;

/** Another server's tools, through the MCP client. The token says who is calling. */
public final class RemoteTools implements ToolProvider {
    private static final Duration FOR_A_CALL = Duration.ofMinutes(30);
    private static final int LARGEST_REPLY = 128 << 20;
    private static final ObjectMapper JSON = new ObjectMapper();

    private final RemoteServer server;
    private final McpSyncClient client;
    private final List<Tool> tools;

    public RemoteTools(RemoteServer server) throws IOException, InterruptedException {
        this.server = server;
        server.check();
        JacksonMcpJsonMapper mapper = new JacksonMcpJsonMapper(JSON);
        client = McpClient.sync(HttpClientMcpTransport.builder(server.origin.resolve("/mcp"))
                        .jsonMapper(mapper)
                        .maxResponseSize(LARGEST_REPLY)
                        .requestCustomizer(McpHttpRequestCustomizer.fromSync(
                                (request, headers, context) -> headers.set("Authorization", server.authorization)))
                        .build())
                .clientInfo(McpSchema.Implementation.builder("bulkhead-command", "1")
                        .build())
                .jsonMapper(mapper)
                .roundTimeout(FOR_A_CALL)
                .callTimeout(FOR_A_CALL)
                .build();
        tools = ask(() -> client.listTools().list().tools()).stream()
                .<Tool>map(Offered::new)
                .toList();
    }

    private <T> T ask(Supplier<T> request) throws InterruptedException {
        try {
            return request.get();
        } catch (RuntimeException e) {
            if (Thread.interrupted() || Exceptions.unwrap(e) instanceof InterruptedException) {
                throw new InterruptedException();
            }
            throw e instanceof McpException
                    ? new Fault(Fault.Code.DENIED, "The server refused: " + e.getMessage(), e)
                    : server.unreachable(Exceptions.unwrap(e));
        }
    }

    @Override
    public List<Tool> tools(Caller caller) {
        return tools;
    }

    @Override
    public String instructions(Caller caller) {
        return "";
    }

    /** Whether that tool has a parameter of that name. */
    public boolean takes(String tool, String parameter) {
        return tools.stream()
                .map(Tool::spec)
                .anyMatch(spec -> spec.name().equals(tool)
                        && spec.inputSchema().get("properties") instanceof Map<?, ?> all
                        && all.containsKey(parameter));
    }

    @Override
    public void close() {}

    private final class Offered implements Tool {
        private final ToolSpec spec;

        Offered(McpSchema.Tool tool) {
            spec = new ToolSpec(tool.name(), "", "", tool.inputSchema(), false, false, false, false);
        }

        @Override
        public ToolSpec spec() {
            return spec;
        }

        @Override
        public ToolResult call(ToolCall call) throws InterruptedException {
            JsonNode result = JSON.valueToTree(ask(() -> client.tool(spec.name())
                    .arguments(call.arguments())
                    .progress(step -> call.progress().accept(String.valueOf(step.message())))
                    .call()));
            String text = result.path("content")
                    .valueStream()
                    .filter(block -> block.has("text"))
                    .map(block -> block.path("text").asText())
                    .collect(Collectors.joining("\n"));
            JsonNode fields = result.path("structuredContent");
            return new ToolResult(
                    text,
                    fields.isObject()
                            ? JSON.convertValue(fields, new TypeReference<Map<String, Object>>() {})
                            : Map.of(),
                    List.of(),
                    result.path("isError").asBoolean());
        }
    }
}
