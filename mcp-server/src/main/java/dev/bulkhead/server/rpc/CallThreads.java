package dev.bulkhead.server.rpc;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INTERNAL_ERROR;

import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolResult;
import io.modelcontextprotocol.modern.McpException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import reactor.core.publisher.Mono;

/** Gives each tool call a thread of its own. There is no queue, so a short call never waits for a long one. */
final class CallThreads implements AutoCloseable {
    /** Of one tenant, which so cannot take every call of the server's. */
    static final int MAX_CALLS = 256;

    private static final int MAX_CALLS_IN_ALL = 4 * MAX_CALLS;
    private static final int STOP_SECONDS = 5;
    private static final Logger LOG = Logger.getLogger(CallThreads.class.getName());

    private final TenantLimit running = new TenantLimit(MAX_CALLS, MAX_CALLS_IN_ALL);
    private final ExecutorService pool = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "tool-call");
        thread.setDaemon(true);
        return thread;
    });

    /** Cancelling the subscription interrupts the tool. */
    Mono<ToolResult> call(Tool tool, ToolCall call) {
        // Failures travel as values, since Reactor logs an error that arrives after a cancellation.
        return Mono.<Mono<ToolResult>>create(sink -> {
                    try {
                        Future<?> started = pool.submit(() -> sink.success(outcome(tool, call)));
                        sink.onCancel(() -> started.cancel(true));
                    } catch (RejectedExecutionException e) {
                        sink.success(stopping());
                    }
                })
                .flatMap(outcome -> outcome);
    }

    private Mono<ToolResult> outcome(Tool tool, ToolCall call) {
        try {
            return Mono.just(callInSlot(tool, call));
        } catch (InterruptedException e) {
            return stopping();
        } catch (RuntimeException | Error e) {
            // The exception's text may hold host paths, so only the operator sees it.
            LOG.log(Level.SEVERE, "The tool " + tool.spec().name() + " failed", e);
            return Mono.error(
                    new McpException(INTERNAL_ERROR, "The tool failed unexpectedly. The server's log has the cause."));
        }
    }

    // The slot is free before the reply leaves, so a client that stays within the bound is never refused.
    private ToolResult callInSlot(Tool tool, ToolCall call) throws InterruptedException {
        String tenant = call.caller().tenant();
        Optional<String> full = running.take(tenant, 1)
                .map(bound -> bound == TenantLimit.Bound.TENANT
                        ? "Your tenant is already running " + MAX_CALLS
                        : "The server is already running " + MAX_CALLS_IN_ALL);
        if (full.isPresent()) {
            return new ToolResult(full.get() + " calls. Try again when one has ended.", Map.of(), List.of(), true);
        }
        try {
            return tool.call(call);
        } finally {
            running.giveBack(tenant, 1);
        }
    }

    private static Mono<ToolResult> stopping() {
        return Mono.error(new McpException(INTERNAL_ERROR, "The call was cancelled because the server is stopping."));
    }

    boolean drain(Duration patience) throws InterruptedException {
        pool.shutdown();
        return pool.awaitTermination(patience.toMillis(), TimeUnit.MILLISECONDS);
    }

    @Override
    public void close() {
        pool.shutdownNow();
        try {
            if (!pool.awaitTermination(STOP_SECONDS, TimeUnit.SECONDS)) {
                LOG.warning("Some calls did not end within " + STOP_SECONDS + " s of being cancelled");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
