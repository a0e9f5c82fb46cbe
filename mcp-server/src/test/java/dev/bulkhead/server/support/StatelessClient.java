package dev.bulkhead.server.support;

import com.fasterxml.jackson.databind.JsonNode;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.modern.client.McpSyncClient;
import io.modelcontextprotocol.modern.client.transport.HttpClientMcpTransport;
import io.modelcontextprotocol.modern.client.transport.McpClientTransport;
import io.modelcontextprotocol.modern.client.transport.McpHttpRequestCustomizer;
import io.modelcontextprotocol.modern.client.transport.StdioMcpClientTransport;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The SDK's client for revision 2026-07-28. */
final class StatelessClient implements TestClient {
    private final McpSyncClient client;
    private final Runnable onClose;

    private StatelessClient(McpClientTransport transport, Runnable onClose) {
        this.client = McpClient.sync(transport)
                .clientInfo(McpSchema.Implementation.builder("test", "1").build())
                .jsonMapper(ClientJson.MAPPER)
                .roundTimeout(TIMEOUT)
                .callTimeout(TIMEOUT)
                .build();
        this.onClose = onClose;
    }

    static TestClient overStdio(Process server) {
        StdioMcpClientTransport transport = StdioMcpClientTransport.builder(
                        server.getInputStream(), server.getOutputStream())
                .jsonMapper(ClientJson.MAPPER)
                .inputMaxSize(ClientJson.MAX_REPLY)
                .start();
        return new StatelessClient(transport, transport::close);
    }

    static TestClient overHttp(URI url, String token) {
        return new StatelessClient(
                HttpClientMcpTransport.builder(url)
                        .jsonMapper(ClientJson.MAPPER)
                        .maxResponseSize(ClientJson.MAX_REPLY)
                        .requestCustomizer(McpHttpRequestCustomizer.fromSync(
                                (request, headers, context) -> headers.set("Authorization", "Bearer " + token)))
                        .build(),
                () -> {});
    }

    @Override
    public List<JsonNode> tools() {
        return client.listTools().list().tools().stream().map(ClientJson::tree).toList();
    }

    @Override
    public String instructions() {
        return client.discover().instructions();
    }

    @Override
    public Answer call(String tool, Map<String, Object> arguments, Consumer<String> progress) {
        McpSyncClient.ToolSpec call = client.tool(tool).arguments(arguments);
        if (progress != null) {
            call = call.progress(step -> progress.accept(step.message()));
        }
        return new Answer(ClientJson.tree(call.call()));
    }

    @Override
    public void close() {
        onClose.run();
    }
}
