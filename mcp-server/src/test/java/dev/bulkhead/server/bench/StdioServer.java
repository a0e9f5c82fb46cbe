package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.json.schema.JsonSchemaValidator;
import io.modelcontextprotocol.spec.McpSchema;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Any MCP server over stdio, through the Java SDK's client, so that Bulkhead and its reference have the same one. */
final class StdioServer implements AutoCloseable {
    private final McpSyncClient client;

    /** Returns once the server has listed its tools. */
    StdioServer(ProcessBuilder command) {
        List<String> words = command.command();
        StdioClientTransport transport = new StdioClientTransport(
                ServerParameters.builder(words.get(0))
                        .args(words.subList(1, words.size()))
                        .env(command.environment())
                        .build(),
                new JacksonMcpJsonMapper(new ObjectMapper()));
        transport.setStdErrorHandler(line -> {});
        client = McpClient.sync(transport)
                .requestTimeout(TestClient.TIMEOUT)
                .initializationTimeout(Duration.ofMinutes(15))
                .jsonSchemaValidator((schema, content) -> JsonSchemaValidator.ValidationResponse.asValid(""))
                .build();
        client.initialize();
        assertThat(client.listTools().tools()).isNotEmpty();
    }

    void call(String tool, Object... pairs) {
        McpSchema.CallToolResult result = client.callTool(McpSchema.CallToolRequest.builder(tool)
                .arguments(Rig.arguments(pairs))
                .build());
        if (Boolean.TRUE.equals(result.isError())
                || (result.structuredContent() instanceof Map<?, ?> fields
                        && fields.containsKey("stdout")
                        && !Integer.valueOf(0).equals(fields.get("exit_code")))) {
            throw new IllegalStateException(result.toString());
        }
    }

    @Override
    public void close() {
        client.closeGracefully();
    }
}
