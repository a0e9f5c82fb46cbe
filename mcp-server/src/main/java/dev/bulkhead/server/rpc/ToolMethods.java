package dev.bulkhead.server.rpc;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.bulkhead.server.gate.Approval;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.PersonsAnswer;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.protocol.ToolSpec;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpFeature;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * {@code tools/list} and {@code tools/call}. The SDK's own feature checks arguments against the schema, which would
 * refuse the near misses that tools accept, such as "5" for 5.
 */
final class ToolMethods implements McpFeature {
    /** The key of the request's {@link Exchange} in the transport context. */
    static final String EXCHANGE = "bulkhead.exchange";

    private final ToolProvider toolProvider;
    private final CallThreads threads;
    private final Approvals approvals;

    ToolMethods(ToolProvider toolProvider, CallThreads threads, Approvals approvals) {
        this.approvals = approvals;
        this.toolProvider = toolProvider;
        this.threads = threads;
    }

    @Override
    public Set<String> methods() {
        return Set.of("tools/list", "tools/call");
    }

    @Override
    public Set<String> inputRequiredMethods() {
        return Set.of("tools/call");
    }

    @Override
    public void capabilities(McpSchema.ServerCapabilities.Builder capabilities) {
        capabilities.tools(true);
    }

    @Override
    public Mono<McpAsyncResponse<McpSchema.Result>> handle(McpRequestContext context, Object params) {
        Exchange exchange = (Exchange) requireNonNull(context.transportContext().get(EXCHANGE));
        Mono<McpSchema.Result> result = context.method().equals("tools/list")
                ? Mono.just(list(exchange.caller()))
                : call(exchange, JsonRpcCodec.objectOrEmpty(params));
        return result.map(McpAsyncResponse::result);
    }

    private McpSchema.Result list(Caller caller) {
        return McpSchema.ListToolsResult.builder(toolProvider.tools(caller).stream()
                        .map(tool -> describe(tool.spec()))
                        .toList())
                .ttlMs(0L)
                .cacheScope(McpSchema.CacheScope.PRIVATE)
                .build();
    }

    static McpSchema.Tool describe(ToolSpec spec) {
        return McpSchema.Tool.builder(spec.name(), spec.inputSchema())
                .title(spec.title())
                .description(spec.description())
                .annotations(new McpSchema.ToolAnnotations(
                        spec.title(), spec.readOnly(), spec.destructive(), spec.idempotent(), spec.openWorld()))
                .build();
    }

    private Mono<McpSchema.Result> call(Exchange exchange, Map<String, Object> params) {
        Tool tool = find(exchange.caller(), params.get("name"));
        Object given = params.get("arguments");
        if (given != null && !(given instanceof Map)) {
            throw McpException.invalidParams("A call's \"arguments\" is an object.");
        }
        Map<String, Object> arguments = Collections.unmodifiableMap(JsonRpcCodec.objectOrEmpty(given));
        if (tool.asksAboutFiles(arguments)) {
            return Mono.fromCallable(() -> tool.question(arguments))
                    .subscribeOn(Schedulers.boundedElastic())
                    .flatMap(question -> ask(exchange, tool, arguments, question));
        }
        return ask(exchange, tool, arguments, tool.question(arguments));
    }

    private Mono<McpSchema.Result> ask(
            Exchange exchange, Tool tool, Map<String, Object> arguments, Optional<String> question) {
        if (question.isEmpty()) {
            return run(exchange, tool, arguments, PersonsAnswer.NOT_ASKED);
        }
        return approvals.ask(exchange, question.get(), approval -> {
            // The policy may have changed while the person thought, and an answer holds only for what was asked.
            Tool current = find(exchange.caller(), tool.spec().name());
            boolean holds = current.asksAboutFiles(arguments)
                    || current.question(arguments).equals(question);
            return run(
                    exchange, current, arguments, new PersonsAnswer(holds ? approval : Approval.UNANSWERED, question));
        });
    }

    private Mono<McpSchema.Result> run(
            Exchange exchange, Tool tool, Map<String, Object> arguments, PersonsAnswer answer) {
        ToolCall call = new ToolCall(
                exchange.caller(),
                arguments,
                exchange::progress,
                answer,
                exchange.request().traceParent(),
                exchange.request().token(),
                exchange.patience());
        if (tool.onlyWaits(arguments)) {
            exchange.responder().onDrop(exchange::cancel);
        }
        return threads.call(tool, call).map(result -> CallResults.present(result, exchange));
    }

    private Tool find(Caller caller, @Nullable Object name) {
        List<Tool> tools = toolProvider.tools(caller);
        for (Tool tool : tools) {
            if (tool.spec().name().equals(name)) {
                return tool;
            }
        }
        throw McpException.invalidParams("Unknown tool: %.200s. The tools are: %s."
                .formatted(name, tools.stream().map(tool -> tool.spec().name()).collect(joining(", "))));
    }
}
