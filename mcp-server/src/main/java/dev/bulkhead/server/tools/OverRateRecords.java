package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.audit.Event;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Recorder;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.audit.Trail;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Owner;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** Records the calls that a tenant's rate refused. They can come as a flood, so they are summed up. */
final class OverRateRecords implements AutoCloseable {
    /** Of one tenant. Its further users share one trail, so that many of them cannot fill the memory or the log. */
    static final int MAX_USERS = 16;

    private final Recorder log;
    private final Map<String, Map<String, Trail>> byTenantAndUser = new HashMap<>();

    OverRateRecords(Recorder log) {
        this.log = log;
    }

    void record(Owner owner, Scope scope, Optional<TraceParent> trace) {
        trailOf(owner)
                .note(new Event(EventType.CALL_END, scope)
                        .with("outcome", "error")
                        .with("error", Fault.Code.LIMIT_REACHED.id())
                        .with("allowed", false)
                        .with("rule", "quotas.calls-per-minute")
                        .with("millis", 0L)
                        .withAny(TraceParent.NAME, trace.map(TraceParent::toString)));
    }

    private synchronized Trail trailOf(Owner owner) {
        Map<String, Trail> trails = byTenantAndUser.computeIfAbsent(owner.tenant(), tenant -> new HashMap<>());
        return trails.computeIfAbsent(
                trails.size() < MAX_USERS || trails.containsKey(owner.user()) ? owner.user() : "",
                user -> new Trail(log, Scope.of(owner.tenant(), user), UnaryOperator.identity()));
    }

    @Override
    public synchronized void close() {
        byTenantAndUser.values().forEach(trails -> trails.values().forEach(Trail::close));
    }
}
