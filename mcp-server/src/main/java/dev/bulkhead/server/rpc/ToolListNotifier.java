package dev.bulkhead.server.rpc;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.server.protocol.Caller;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCNotification;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.McpSchema.MetaKeys;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpFeature;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * Tells a tenant's clients that its tools have changed: every session that made a handshake, and every stateless
 * client with a {@code subscriptions/listen} request open. The SDK's own feature would tell all tenants.
 */
final class ToolListNotifier implements McpFeature, AutoCloseable {
    static final String NOTIFICATION = "notifications/tools/list_changed";
    static final int MAX_SUBSCRIPTIONS_FOR_EACH_CALLER = 1024;
    static final int MAX_SUBSCRIPTIONS_FOR_EACH_TENANT = 2048;
    private static final String FILTER = "toolsListChanged";

    private final Set<ClientSession> sessions = ConcurrentHashMap.newKeySet();
    // The value says whether the subscription asked for tools.
    private final Map<Exchange, Boolean> subscriptions = new ConcurrentHashMap<>();
    private final Sinks.Empty<Void> closed = Sinks.empty();

    void add(ClientSession clientSession) {
        sessions.add(clientSession);
    }

    void remove(ClientSession clientSession) {
        sessions.remove(clientSession);
    }

    synchronized void announce(String tenant) {
        for (ClientSession clientSession : sessions) {
            if (clientSession.caller().tenant().equals(tenant)) {
                clientSession.toolsChanged();
            }
        }
        subscriptions.forEach((exchange, wanted) -> {
            if (wanted && exchange.caller().tenant().equals(tenant)) {
                exchange.send(new JSONRPCNotification(NOTIFICATION, Map.of("_meta", meta(exchange))));
            }
        });
    }

    @Override
    public Set<String> methods() {
        return Set.of("subscriptions/listen");
    }

    // Synchronized with announce, since the acknowledgment must come first and no change after it may be missed.
    @Override
    public synchronized Mono<McpAsyncResponse<McpSchema.Result>> handle(McpRequestContext context, Object params) {
        Exchange exchange = (Exchange) requireNonNull(context.transportContext().get(ToolMethods.EXCHANGE));
        if (exchange.request().revision() == null) {
            throw new McpException(
                    McpSchema.ErrorCodes.METHOD_NOT_FOUND,
                    "Only revision " + Revisions.STATELESS + " has this method.");
        }
        if (!(JsonRpcCodec.objectOrEmpty(params).get("notifications") instanceof Map<?, ?> filter)) {
            throw McpException.invalidParams("subscriptions/listen needs \"notifications\", an object.");
        }
        if (count(exchange.caller()::equals) >= MAX_SUBSCRIPTIONS_FOR_EACH_CALLER) {
            throw new McpException(
                    McpSchema.ErrorCodes.INTERNAL_ERROR,
                    "You have " + MAX_SUBSCRIPTIONS_FOR_EACH_CALLER + " subscriptions. End one and try again.");
        }
        if (count(caller -> caller.tenant().equals(exchange.caller().tenant())) >= MAX_SUBSCRIPTIONS_FOR_EACH_TENANT) {
            throw new McpException(
                    McpSchema.ErrorCodes.INTERNAL_ERROR,
                    "Your tenant has " + MAX_SUBSCRIPTIONS_FOR_EACH_TENANT + " subscriptions. End one and try again.");
        }
        boolean wanted = filter.get(FILTER) instanceof Boolean asked && asked;
        if (!exchange.send(new JSONRPCNotification(
                "notifications/subscriptions/acknowledged",
                Map.of("_meta", meta(exchange), "notifications", wanted ? Map.of(FILTER, true) : Map.of())))) {
            throw McpException.invalidParams("A subscription is a stream. Accept text/event-stream.");
        }
        subscriptions.put(exchange, wanted);
        McpSchema.Result last = McpSchema.SubscriptionsListenResult.forSubscription(context.requestId());
        return closed.asMono()
                .thenReturn(McpAsyncResponse.result(last))
                .doFinally(signal -> subscriptions.remove(exchange));
    }

    private long count(Predicate<Caller> whose) {
        return subscriptions.keySet().stream()
                .filter(exchange -> whose.test(exchange.caller()))
                .count();
    }

    private static Map<String, Object> meta(Exchange exchange) {
        return Map.of(MetaKeys.SUBSCRIPTION_ID, exchange.request().id());
    }

    /** Answers each subscription, which tells its client that the end is no fault. */
    @Override
    public void close() {
        closed.tryEmitEmpty();
    }
}
