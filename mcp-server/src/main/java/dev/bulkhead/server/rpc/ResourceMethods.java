package dev.bulkhead.server.rpc;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INTERNAL_ERROR;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_PARAMS;
import static java.util.Objects.requireNonNull;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.protocol.Resource;
import dev.bulkhead.server.protocol.ResourceProvider;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpFeature;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import reactor.core.publisher.Mono;

/** {@code resources/list}, {@code resources/templates/list} and {@code resources/read}. */
record ResourceMethods(ResourceProvider provider, CallThreads threads) implements McpFeature {
    /** The revisions with a handshake have this code for a resource that does not exist. */
    private static final int NOT_FOUND = -32002;

    @Override
    public Set<String> methods() {
        return Set.of("resources/list", "resources/templates/list", "resources/read");
    }

    @Override
    public void capabilities(McpSchema.ServerCapabilities.Builder capabilities) {
        capabilities.resources(false, false);
    }

    @Override
    public Mono<McpAsyncResponse<McpSchema.Result>> handle(McpRequestContext context, Object params) {
        Exchange exchange = (Exchange) requireNonNull(context.transportContext().get(ToolMethods.EXCHANGE));
        return threads.<Mono<McpSchema.Result>>run(
                        exchange.caller(),
                        context.method(),
                        () -> {
                            try {
                                return Mono.just(
                                        answer(context.method(), exchange, JsonRpcCodec.objectOrEmpty(params)));
                            } catch (Fault fault) {
                                return Mono.error(new McpException(codeOf(fault, exchange), fault.getMessage()));
                            }
                        },
                        full -> Mono.error(new McpException(INTERNAL_ERROR, full)))
                .flatMap(outcome -> outcome)
                .map(McpAsyncResponse::result);
    }

    private static int codeOf(Fault fault, Exchange exchange) {
        return switch (fault.code()) {
            case NOT_FOUND, EXPIRED -> exchange.request().revision() == null ? NOT_FOUND : INVALID_PARAMS;
            case INVALID_ARGUMENT, DENIED -> INVALID_PARAMS;
            default -> INTERNAL_ERROR;
        };
    }

    private McpSchema.Result answer(String method, Exchange exchange, Map<String, Object> params)
            throws InterruptedException {
        String token = exchange.request().token();
        if (method.equals("resources/list")) {
            return result(
                    "resources",
                    provider.list(exchange.caller(), token).stream()
                            .map(ResourceMethods::fields)
                            .toList(),
                    McpSchema.ListResourcesResult.class);
        }
        if (method.equals("resources/templates/list")) {
            Resource form = provider.template();
            return result(
                    "resourceTemplates",
                    List.of(Map.of("uriTemplate", form.uri(), "name", form.name())),
                    McpSchema.ListResourceTemplatesResult.class);
        }
        if (!(params.get("uri") instanceof String uri)) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "resources/read needs a uri that is a string.");
        }
        ResourceProvider.Content content = provider.read(exchange.caller(), token, uri);
        return result(
                "contents",
                List.of(Map.of(
                        "uri",
                        uri,
                        "mimeType",
                        content.mimeType(),
                        content.isText() ? "text" : "blob",
                        content.value())),
                McpSchema.ReadResourceResult.class);
    }

    static Map<String, Object> fields(Resource resource) {
        Map<String, Object> fields = new HashMap<>(Map.of("uri", resource.uri(), "name", resource.name()));
        if (!resource.mimeType().isEmpty()) {
            fields.put("mimeType", resource.mimeType());
        }
        return fields;
    }

    private static McpSchema.Result result(String field, List<?> items, Class<? extends McpSchema.Result> type) {
        return JsonRpcCodec.MAPPER.convertValue(
                Map.of(field, items, "resultType", "complete", "ttlMs", 0, "cacheScope", "private"), type);
    }
}
