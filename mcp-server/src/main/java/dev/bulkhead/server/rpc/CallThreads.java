package dev.bulkhead.server.rpc;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INTERNAL_ERROR;

import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.server.protocol.Caller;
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
import java.util.function.Function;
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

    /** What runs on a call's thread. */
    interface Work<T> {
        T run() throws InterruptedException;
    }

    Mono<ToolResult> call(Tool tool, ToolCall call) {
        return run(
                call.caller(),
                tool.spec().name(),
                () -> tool.call(call),
                full -> new ToolResult(full, Map.of(), List.of(), true));
    }

    /** Cancelling the subscription interrupts the work. {@code whenFull} words the refusal of one call too many. */
    <T> Mono<T> run(Caller caller, String name, Work<T> work, Function<String, T> whenFull) {
        // Failures travel as values, since Reactor logs an error that arrives after a cancellation.
        return Mono.<Mono<T>>create(sink -> {
                    try {
                        Future<?> started = pool.submit(() ->
                                sink.success(outcome(name, () -> inSlot(caller.tenant(), work, whenFull))));
                        sink.onCancel(() -> started.cancel(true));
                    } catch (RejectedExecutionException e) {
                        sink.success(stopping());
                    }
                })
                .flatMap(outcome -> outcome);
    }

    private static <T> Mono<T> outcome(String name, Work<T> work) {
        try {
            return Mono.just(work.run());
        } catch (InterruptedException e) {
            return stopping();
        } catch (RuntimeException | Error e) {
            // The exception's text may hold host paths, so only the operator sees it.
            LOG.log(Level.SEVERE, "The tool " + name + " failed", e);
            return Mono.error(
                    new McpException(INTERNAL_ERROR, "The tool failed unexpectedly. The server's log has the cause."));
        }
    }

    // The slot is free before the reply leaves, so a client that stays within the bound is never refused.
    private <T> T inSlot(String tenant, Work<T> work, Function<String, T> whenFull) throws InterruptedException {
        Optional<String> full = running.take(tenant, 1)
                .map(bound -> bound == TenantLimit.Bound.TENANT
                        ? "Your tenant is already running " + MAX_CALLS
                        : "The server is already running " + MAX_CALLS_IN_ALL);
        if (full.isPresent()) {
            return whenFull.apply(full.get() + " calls. Try again when one has ended.");
        }
        try {
            return work.run();
        } finally {
            running.giveBack(tenant, 1);
        }
    }

    private static <T> Mono<T> stopping() {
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
