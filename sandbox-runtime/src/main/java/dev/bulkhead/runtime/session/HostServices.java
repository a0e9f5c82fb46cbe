package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.mounts.ServerMounts;
import dev.bulkhead.runtime.templates.TemplateStore;
import dev.bulkhead.runtime.usage.UsageLog;
import java.io.IOException;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * What all the tenants of one server share. Making this is quick, and looks for no QEMU yet.
 *
 * @param trail for events that hold nothing that a guest chose
 * @param unreadInput bounds the bytes that wait on the host for programs to read them
 */
public record HostServices(
        Locations locations,
        TemplateStore templates,
        Backends backends,
        ServerMounts mounts,
        MemoryBudget memory,
        TenantLimit unreadInput,
        LiveOutputs liveOutputs,
        AuditLog audit,
        AuditTrail trail,
        UsageLog usage)
        implements AutoCloseable {

    public static HostServices open(Supplier<Policy> server, Locations locations) {
        AuditLog audit =
                new AuditLog(locations.state(), () -> server.get().operations().audit());
        return new HostServices(
                locations,
                new TemplateStore(locations.cache(), locations.state()),
                new Backends(locations),
                new ServerMounts(locations.state()),
                new MemoryBudget(server),
                new TenantLimit(256L << 20, 1L << 30),
                new LiveOutputs(),
                audit,
                new AuditTrail(audit, AuditScope.SERVER, UnaryOperator.identity()),
                new UsageLog(locations.state()));
    }

    @Override
    public void close() throws IOException {
        try (audit;
                backends) {
            trail.close();
            mounts.close();
            templates.close();
        }
    }
}
