package dev.bulkhead.server.http;

import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.transfer.Bearer;
import io.vertx.core.Context;
import io.vertx.ext.web.RoutingContext;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Gives a request that reads the disk or waits for a VM a thread of its own, so that no caller queues behind another. */
public final class BlockingRequests {
    static final int MAX_FOR_EACH_CALLER = 32;
    public static final int MAX_FOR_EACH_TENANT = 256;

    private final TenantLimit ofTenants = new TenantLimit(MAX_FOR_EACH_TENANT, Long.MAX_VALUE);
    private final Map<Caller, Integer> running = new HashMap<>();

    private final int forEachCaller;

    BlockingRequests() {
        this(MAX_FOR_EACH_CALLER);
    }

    public BlockingRequests(int forEachCaller) {
        this.forEachCaller = forEachCaller;
    }

    <T> void run(RoutingContext http, Bearer bearer, Threads.Step<T> work, Consumer<T> then) {
        Owner owner = bearer.sandbox().owner();
        run(http, new Caller(owner.tenant(), owner.user()), work, then);
    }

    /** {@code then} runs on the request's event loop, if the work has gone well and the client is still there. */
    public <T> void run(RoutingContext http, Caller caller, Threads.Step<T> work, Consumer<T> then) {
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
                    // Unlike an end, this tells the client that it does not have all.
                    http.response().reset();
                } else {
                    HttpRefusal.of(failure).send(http);
                }
            });
        });
    }

    private synchronized void enter(Caller caller) {
        if (running.getOrDefault(caller, 0) >= forEachCaller) {
            throw new HttpRefusal(
                    429, "You have " + forEachCaller + " such requests open. Try again when one has ended.");
        }
        if (ofTenants.take(caller.tenant(), 1).isPresent()) {
            throw new HttpRefusal(
                    429,
                    "Your tenant has " + MAX_FOR_EACH_TENANT + " such requests open. Try again when one has ended.");
        }
        running.merge(caller, 1, Integer::sum);
    }

    private synchronized void leave(Caller caller) {
        ofTenants.giveBack(caller.tenant(), 1);
        running.computeIfPresent(caller, (key, count) -> count == 1 ? null : count - 1);
    }
}
