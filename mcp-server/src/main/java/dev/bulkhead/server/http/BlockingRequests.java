package dev.bulkhead.server.http;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.server.protocol.Caller;
import io.vertx.core.Context;
import io.vertx.ext.web.RoutingContext;
import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Gives a request that reads the disk or waits for a VM a thread of its own, so that no caller queues behind another. */
final class BlockingRequests {
    static final int MAX_FOR_EACH_CALLER = 32;
    static final int MAX_FOR_EACH_TENANT = 256;
    private static final System.Logger LOG = System.getLogger(BlockingRequests.class.getName());

    private final TenantLimit ofTenants = new TenantLimit(MAX_FOR_EACH_TENANT, Long.MAX_VALUE);
    private final Map<Caller, Integer> running = new HashMap<>();

    /** {@code then} runs on the request's event loop, if the work has gone well and the client is still there. */
    <T> void run(RoutingContext http, Caller caller, Threads.Step<T> work, Consumer<T> then) {
        enter(caller);
        Context loop = http.vertx().getOrCreateContext();
        var unused = Threads.submit("http-request", work).whenComplete((result, failure) -> {
            leave(caller);
            loop.runOnContext(ignored -> {
                if (http.response().closed()) {
                    return;
                }
                if (failure == null) {
                    then.accept(result);
                } else if (http.response().headWritten()) {
                    http.request().connection().close();
                } else {
                    refusal(failure).send(http);
                }
            });
        });
    }

    private synchronized void enter(Caller caller) {
        if (running.getOrDefault(caller, 0) >= MAX_FOR_EACH_CALLER) {
            throw new HttpRefusal(
                    429,
                    "You have " + MAX_FOR_EACH_CALLER + " such requests open. Close a console's tab and try again.");
        }
        if (ofTenants.take(caller.tenant(), 1).isPresent()) {
            throw new HttpRefusal(
                    429,
                    "Your tenant has " + MAX_FOR_EACH_TENANT + " such requests open. Close a console and try again.");
        }
        running.merge(caller, 1, Integer::sum);
    }

    private synchronized void leave(Caller caller) {
        ofTenants.giveBack(caller.tenant(), 1);
        running.computeIfPresent(caller, (key, count) -> count == 1 ? null : count - 1);
    }

    private static HttpRefusal refusal(Throwable failure) {
        if (failure instanceof Fault fault && fault.code() != Fault.Code.STORAGE_FAILED) {
            int status =
                    switch (fault.code()) {
                        case INVALID_ARGUMENT -> 400;
                        case DENIED -> 403;
                        case NOT_FOUND, EXPIRED -> 404;
                        default -> 409;
                    };
            return new HttpRefusal(status, fault.getMessage());
        }
        // The text may hold host paths, or the name of another tenant's folder.
        LOG.log(Level.WARNING, "A request of the console or for metrics failed: " + failure);
        return new HttpRefusal(500, "The server could not read its files. Its log has the cause.");
    }
}
