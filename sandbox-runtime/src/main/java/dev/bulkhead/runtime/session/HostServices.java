package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.backend.firecracker.FirecrackerDriver;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.mounts.ServerMounts;
import dev.bulkhead.runtime.backend.process.ProcessDriver;
import dev.bulkhead.runtime.templates.TemplateStore;
import dev.bulkhead.runtime.usage.UsageLog;
import dev.bulkhead.runtime.backend.Driver;
import dev.bulkhead.runtime.backend.qemu.QemuDriver;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What all the tenants of one server share. Making this is quick, and looks for no QEMU yet. */
public final class HostServices implements AutoCloseable {
    private final Locations locations;
    private final TemplateStore templates;
    private final ServerMounts mounts;
    private final TenantLimit unreadInput = new TenantLimit(256L << 20, 1L << 30);
    private final MemoryBudget memory;
    private final AuditLog audit;
    private final AuditTrail trail;
    private final UsageLog usage;

    /** By whether it does without the jail, which each policy decides for itself. */
    private final Map<Boolean, QemuDriver> hypervisors = new HashMap<>();

    private final Map<Boolean, FirecrackerDriver> firecrackers = new HashMap<>();

    private @Nullable ProcessDriver namespaces;
    private boolean closed;

    HostServices(Supplier<Policy> server, Locations locations, MemoryBudget.Relief relief) {
        this.locations = locations;
        mounts = new ServerMounts(locations.state());
        templates = new TemplateStore(locations.cache(), locations.state());
        memory = new MemoryBudget(server, relief);
        audit = new AuditLog(locations.state(), () -> server.get().operations().audit());
        trail = new AuditTrail(audit, AuditScope.SERVER, UnaryOperator.identity());
        usage = new UsageLog(locations.state());
    }

    public Locations locations() {
        return locations;
    }

    public TemplateStore templates() {
        return templates;
    }

    ServerMounts mounts() {
        return mounts;
    }

    public MemoryBudget memory() {
        return memory;
    }

    /** Bounds the bytes that wait on the host for programs to read them. */
    public TenantLimit unreadInput() {
        return unreadInput;
    }

    public AuditLog audit() {
        return audit;
    }

    /** For events that hold nothing that a guest chose. */
    public AuditTrail trail() {
        return trail;
    }

    public UsageLog usage() {
        return usage;
    }

    Driver driver(Backend backend, boolean noJail) throws IOException, InterruptedException {
        return switch (backend) {
            case QEMU -> hypervisor(noJail);
            case FIRECRACKER -> firecracker(noJail);
            case PROCESS -> namespaces();
        };
    }

    private synchronized ProcessDriver namespaces() throws IOException {
        if (closed) {
            throw new IOException("the server is stopping");
        }
        if (namespaces == null) {
            namespaces = new ProcessDriver(locations.cache(), locations.state());
        }
        return namespaces;
    }

    /** A failure is not remembered, so mending the host needs no restart. */
    synchronized QemuDriver hypervisor(boolean noJail) throws IOException, InterruptedException {
        if (closed) {
            throw new IOException("the server is stopping");
        }
        QemuDriver hypervisor = hypervisors.get(noJail);
        if (hypervisor == null) {
            hypervisor = new QemuDriver(locations.cache(), locations.state(), noJail);
            hypervisors.put(noJail, hypervisor);
        }
        return hypervisor;
    }

    private synchronized FirecrackerDriver firecracker(boolean noJail) throws IOException, InterruptedException {
        if (closed) {
            throw new IOException("the server is stopping");
        }
        FirecrackerDriver firecracker = firecrackers.get(noJail);
        if (firecracker == null) {
            firecracker = new FirecrackerDriver(locations.cache(), locations.state(), noJail);
            firecrackers.put(noJail, firecracker);
        }
        return firecracker;
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        try (AuditLog unused = audit) {
            trail.close();
            mounts.close();
            templates.close();
            if (namespaces != null) {
                namespaces.close();
            }
            for (QemuDriver hypervisor : hypervisors.values()) {
                hypervisor.close();
            }
            for (FirecrackerDriver firecracker : firecrackers.values()) {
                firecracker.close();
            }
        }
    }
}
