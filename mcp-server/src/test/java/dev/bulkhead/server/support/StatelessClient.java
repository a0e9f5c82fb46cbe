package dev.bulkhead.server.support;

import com.fasterxml.jackson.databind.JsonNode;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.modern.client.McpSyncClient;
import io.modelcontextprotocol.modern.client.SubscriptionEvent;
import io.modelcontextprotocol.modern.client.transport.HttpClientMcpTransport;
import io.modelcontextprotocol.modern.client.transport.McpClientTransport;
import io.modelcontextprotocol.modern.client.transport.McpHttpRequestCustomizer;
import io.modelcontextprotocol.modern.client.transport.StdioMcpClientTransport;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The SDK's client for revision 2026-07-28. */
public final class StatelessClient implements TestClient {
    private final McpSyncClient client;
    private final Runnable onClose;
    private final List<McpSyncClient.Listening> subscriptions = new CopyOnWriteArrayList<>();

    private StatelessClient(McpClientTransport transport, Predicate<String> person, Runnable onClose) {
        McpClient.SyncBuilder builder = McpClient.sync(transport)
                .clientInfo(McpSchema.Implementation.builder("test", "1").build())
                .jsonMapper(ClientJson.MAPPER)
                .roundTimeout(TIMEOUT)
                .callTimeout(TIMEOUT);
        if (person != null) {
            builder.formElicitation(question -> person.test(question.message())
                    ? McpSchema.ElicitResult.accept(Map.of("approve", true))
                    : McpSchema.ElicitResult.decline());
        }
        this.client = builder.build();
        this.onClose = onClose;
    }

    public static TestClient overStdio(Process server, Predicate<String> person) {
        StdioMcpClientTransport transport = StdioMcpClientTransport.builder(
                        server.getInputStream(), server.getOutputStream())
                .jsonMapper(ClientJson.MAPPER)
                .inputMaxSize(ClientJson.MAX_REPLY)
                .start();
        return new StatelessClient(transport, person, transport::close);
    }

    public static TestClient overHttp(URI url, String token, Predicate<String> person) {
        return new StatelessClient(
                HttpClientMcpTransport.builder(url)
                        .jsonMapper(ClientJson.MAPPER)
                        .maxResponseSize(ClientJson.MAX_REPLY)
                        .requestCustomizer(McpHttpRequestCustomizer.fromSync(
                                (request, headers, context) -> headers.set("Authorization", "Bearer " + token)))
                        .build(),
                person,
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
    public void onToolsChanged(Runnable listener) {
        CompletableFuture<Void> subscribed = new CompletableFuture<>();
        subscriptions.add(client.listen().toolsChanged().open(event -> {
            if (event instanceof SubscriptionEvent.ToolsListChanged) {
                listener.run();
            }
            subscribed.complete(null);
        }));
        subscribed.orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS).join();
    }

    @Override
    public void close() {
        subscriptions.forEach(McpSyncClient.Listening::close);
        onClose.run();
    }
}
