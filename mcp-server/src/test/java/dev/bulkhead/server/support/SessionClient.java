package dev.bulkhead.server.support;

import com.fasterxml.jackson.databind.JsonNode;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientSseClientTransport;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.client.transport.customizer.McpSyncHttpClientRequestCustomizer;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The SDK's client for the revisions that start with a handshake. */
final class SessionClient implements TestClient {
    private final McpSyncClient client;
    // Listeners stay, since this client may hand over a notification after the reply that followed it.
    private final Map<Object, Consumer<String>> listeners = new ConcurrentHashMap<>();

    private volatile Runnable onToolsChanged = () -> {};

    private SessionClient(Predicate<String> person, McpClientTransport transport) {
        McpClient.SyncSpec spec = McpClient.sync(transport)
                .initializationTimeout(TIMEOUT)
                .requestTimeout(TIMEOUT)
                .progressConsumer(step -> listeners.get(step.progressToken()).accept(step.message()))
                .toolsChangeConsumer(tools -> onToolsChanged.run());
        if (person != null) {
            spec.capabilities(
                            McpSchema.ClientCapabilities.builder().elicitation().build())
                    .elicitation(question -> new McpSchema.ElicitResult(
                            person.test(question.message())
                                    ? McpSchema.ElicitResult.Action.ACCEPT
                                    : McpSchema.ElicitResult.Action.DECLINE,
                            Map.of("approve", true),
                            null));
        }
        client = spec.build();
        client.initialize();
    }

    static TestClient overHttp(URI url, String token, Predicate<String> person) {
        return new SessionClient(
                person,
                HttpClientStreamableHttpTransport.builder(url.resolve("/").toString())
                        .jsonMapper(ClientJson.MAPPER)
                        .maxResponseSize(ClientJson.MAX_REPLY)
                        .addHttpRequestCustomizer(bearer(token))
                        .build());
    }

    static TestClient overSse(URI url, String token, Predicate<String> person) {
        return new SessionClient(
                person,
                HttpClientSseClientTransport.builder(url.resolve("/").toString())
                        .jsonMapper(ClientJson.MAPPER)
                        .maxResponseSize(ClientJson.MAX_REPLY)
                        .addHttpRequestCustomizer(bearer(token))
                        .build());
    }

    private static McpSyncHttpClientRequestCustomizer bearer(String token) {
        return (request, method, uri, body, context) -> request.setHeader("Authorization", "Bearer " + token);
    }

    @Override
    public List<JsonNode> tools() {
        return client.listTools().tools().stream().map(ClientJson::tree).toList();
    }

    @Override
    public String instructions() {
        return client.getServerInstructions();
    }

    @Override
    public Answer call(String tool, Map<String, Object> arguments, Consumer<String> progress) {
        McpSchema.CallToolRequest.Builder request =
                McpSchema.CallToolRequest.builder(tool).arguments(arguments);
        if (progress != null) {
            String token = UUID.randomUUID().toString();
            listeners.put(token, progress);
            request.progressToken(token);
        }
        return new Answer(ClientJson.tree(client.callTool(request.build())));
    }

    @Override
    public void onToolsChanged(Runnable listener) {
        onToolsChanged = listener;
    }

    @Override
    public void close() {
        client.closeGracefully();
    }
}
