package dev.bulkhead.server.rpc;

import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolProvider;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.McpSchema.MetaKeys;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpTransportResponse;
import io.modelcontextprotocol.modern.server.RequestStateCodec;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/**
 * Serves the tools of a provider, which it owns. The SDK's stateless server answers every request. One from a client that made a
 * handshake is first put into the stateless form, so both kinds of client take the same path to a tool.
 */
public final class McpService implements AutoCloseable {
    private static final Set<String> STATELESS_RESULT_FIELDS = Set.of("resultType", "ttlMs", "cacheScope", "_meta");

    private final ToolProvider toolProvider;
    private final CallThreads threads = new CallThreads();
    private final ToolListNotifier changes = new ToolListNotifier();
    private final HeldRequests held = new HeldRequests();
    private final Approvals approvals;
    private final McpServer server;
    private boolean closed;

    public McpService(ToolProvider toolProvider) {
        this(toolProvider, PendingApprovals.WAIT);
    }

    McpService(ToolProvider toolProvider, Duration waitForAnswer) {
        this.toolProvider = toolProvider;
        this.approvals = new Approvals(new PendingApprovals(waitForAnswer));
        var builder = McpServer.builder()
                .serverInfo(McpSchema.Implementation.builder(ServerInfo.NAME, ServerInfo.VERSION)
                        .build())
                .discoverCache(0, McpSchema.CacheScope.PRIVATE)
                .jsonMapper(new JacksonMcpJsonMapper(JsonRpcCodec.MAPPER))
                .requestStateCodec(new PlainRequestState())
                .feature(new ToolMethods(toolProvider, threads, approvals))
                .feature(changes);
        toolProvider.resources().ifPresent(resources -> builder.feature(new ResourceMethods(resources, threads)));
        this.server = builder.build();
        toolProvider.onChange(changes::announce);
    }

    Approvals approvals() {
        return approvals;
    }

    HeldRequests held() {
        return held;
    }

    ToolListNotifier changes() {
        return changes;
    }

    public ClientSession open(Caller caller) {
        return new ClientSession(this, caller);
    }

    /** Of a call's {@code Mcp-Param} headers, the first that is missing or says something else than its arguments. */
    public Optional<String> mismatchedHeader(
            Caller caller, IncomingMessage.Request call, Function<String, List<String>> headers) {
        return toolProvider.tools(caller).stream()
                .map(Tool::spec)
                .filter(spec -> spec.name().equals(call.params().get("name")))
                .findFirst()
                .flatMap(spec ->
                        ArgumentHeaders.firstMismatch(spec, call.params().get("arguments"), headers));
    }

    /** The result of {@code initialize}. */
    Map<String, Object> greeting(String revision, Caller caller) {
        Map<String, Object> capabilities = new HashMap<>(Map.of("tools", Map.of("listChanged", true)));
        toolProvider.resources().ifPresent(unused -> capabilities.put("resources", Map.of()));
        return Map.of(
                "protocolVersion",
                revision,
                "capabilities",
                capabilities,
                "serverInfo",
                Map.of("name", ServerInfo.NAME, "version", ServerInfo.VERSION),
                "instructions",
                toolProvider.instructions(caller));
    }

    Mono<JSONRPCResponse> answer(IncomingMessage.Request request, Exchange exchange) {
        if (request.revision() != null) {
            Mono<JSONRPCResponse> response = dispatch(request, request.params(), exchange);
            return request.method().equals("server/discover")
                    ? response.map(reply -> edit(
                            reply, result -> result.put("instructions", toolProvider.instructions(exchange.caller()))))
                    : response;
        }
        Map<String, Object> params = new HashMap<>(request.params());
        params.put(
                "_meta",
                Map.of(MetaKeys.PROTOCOL_VERSION, Revisions.STATELESS, MetaKeys.CLIENT_CAPABILITIES, Map.of()));
        return dispatch(request, params, exchange)
                .map(reply -> edit(reply, result -> result.keySet().removeAll(STATELESS_RESULT_FIELDS)));
    }

    private Mono<JSONRPCResponse> dispatch(
            IncomingMessage.Request request, Map<String, Object> params, Exchange exchange) {
        return server.handle(
                        McpTransportContext.create(Map.of(ToolMethods.EXCHANGE, exchange)),
                        new JSONRPCRequest(request.method(), request.id(), params))
                // No feature here answers with the SDK's streams: progress goes through the exchange.
                .map(response -> response instanceof McpTransportResponse.Result result
                        ? result.response()
                        : ((McpTransportResponse.Error) response).response());
    }

    private static JSONRPCResponse edit(JSONRPCResponse response, Consumer<Map<String, Object>> change) {
        if (response.error() != null) {
            return response;
        }
        Map<String, Object> result = new LinkedHashMap<>(JsonRpcCodec.objectOrEmpty(response.result()));
        change.accept(result);
        return JSONRPCResponse.result(response.id(), result);
    }

    /** Starts no more calls, and waits for those that are running. Returns whether all have ended. */
    public boolean drain(Duration patience) throws InterruptedException {
        return threads.drain(patience);
    }

    /** Cancels every call, then closes the provider. A second caller waits for the first. */
    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            changes.close();
            threads.close();
            toolProvider.close();
        }
    }

    /** The state is the id of one of the {@link PendingApprovals}, which needs no seal. */
    private static final class PlainRequestState implements RequestStateCodec {
        @Override
        public String seal(McpRequestContext context, String state) {
            return state;
        }

        @Override
        public String open(McpRequestContext context, String sealed) {
            return sealed;
        }
    }
}
