package dev.bulkhead.server.gate;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Recorder;
import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.store.Owner;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** Records the calls that a tenant's rate refused. They can come as a flood, so they are summed up. */
final class OverRateRecords implements AutoCloseable {
    /** Of one tenant. Its further users share one trail, so that many of them cannot fill the memory or the log. */
    static final int MAX_USERS = 16;

    private final Recorder log;
    private final Map<String, Map<String, AuditTrail>> byTenantAndUser = new HashMap<>();

    OverRateRecords(Recorder log) {
        this.log = log;
    }

    void record(Owner owner, AuditScope scope, Optional<TraceParent> trace) {
        trailOf(owner)
                .note(new AuditEvent(EventType.CALL_END, scope)
                        .with("outcome", "error")
                        .with("error", Fault.Code.LIMIT_REACHED.id())
                        .with("allowed", false)
                        .with("rule", "quotas.calls-per-minute")
                        .with("millis", 0L)
                        .withAny(TraceParent.NAME, trace.map(TraceParent::toString)));
    }

    private synchronized AuditTrail trailOf(Owner owner) {
        Map<String, AuditTrail> trails = byTenantAndUser.computeIfAbsent(owner.tenant(), tenant -> new HashMap<>());
        return trails.computeIfAbsent(
                trails.size() < MAX_USERS || trails.containsKey(owner.user()) ? owner.user() : "",
                user -> new AuditTrail(log, AuditScope.of(owner.tenant(), user), UnaryOperator.identity()));
    }

    @Override
    public synchronized void close() {
        byTenantAndUser.values().forEach(trails -> trails.values().forEach(AuditTrail::close));
    }
}
