package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.Backend;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.runtime.audit.Trail;
import dev.bulkhead.runtime.firecracker.Firecracker;
import dev.bulkhead.runtime.host.Allowance;
import dev.bulkhead.runtime.mounts.ServerMounts;
import dev.bulkhead.runtime.process.Namespaces;
import dev.bulkhead.runtime.templates.TemplateStore;
import dev.bulkhead.runtime.usage.UsageLog;
import dev.bulkhead.runtime.vm.Driver;
import dev.bulkhead.runtime.vm.Hypervisor;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What all the tenants of one server share. Making this is quick, and looks for no QEMU yet. */
public final class Facilities implements AutoCloseable {
    private final Locations locations;
    private final TemplateStore templates;
    private final ServerMounts mounts;
    private final Allowance unreadInput = new Allowance(256L << 20, 1L << 30);
    private final MemoryBudget memory;
    private final AuditLog audit;
    private final Trail trail;
    private final UsageLog usage;

    /** By whether it does without the jail, which each policy decides for itself. */
    private final Map<Boolean, Hypervisor> hypervisors = new HashMap<>();

    private final Map<Boolean, Firecracker> firecrackers = new HashMap<>();

    private @Nullable Namespaces namespaces;
    private boolean closed;

    Facilities(Supplier<Policy> server, Locations locations, MemoryBudget.Relief relief) {
        this.locations = locations;
        mounts = new ServerMounts(locations.state());
        templates = new TemplateStore(locations.cache(), locations.state());
        memory = new MemoryBudget(server, relief);
        audit = new AuditLog(locations.state(), () -> server.get().operations().audit());
        trail = new Trail(audit, Scope.SERVER, UnaryOperator.identity());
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
    public Allowance unreadInput() {
        return unreadInput;
    }

    public AuditLog audit() {
        return audit;
    }

    /** For events that hold nothing that a guest chose. */
    public Trail trail() {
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

    private synchronized Namespaces namespaces() throws IOException {
        if (closed) {
            throw new IOException("the server is stopping");
        }
        if (namespaces == null) {
            namespaces = new Namespaces(locations.cache(), locations.state());
        }
        return namespaces;
    }

    /** A failure is not remembered, so mending the host needs no restart. */
    synchronized Hypervisor hypervisor(boolean noJail) throws IOException, InterruptedException {
        if (closed) {
            throw new IOException("the server is stopping");
        }
        Hypervisor hypervisor = hypervisors.get(noJail);
        if (hypervisor == null) {
            hypervisor = new Hypervisor(locations.cache(), locations.state(), noJail);
            hypervisors.put(noJail, hypervisor);
        }
        return hypervisor;
    }

    private synchronized Firecracker firecracker(boolean noJail) throws IOException, InterruptedException {
        if (closed) {
            throw new IOException("the server is stopping");
        }
        Firecracker firecracker = firecrackers.get(noJail);
        if (firecracker == null) {
            firecracker = new Firecracker(locations.cache(), locations.state(), noJail);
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
            for (Hypervisor hypervisor : hypervisors.values()) {
                hypervisor.close();
            }
            for (Firecracker firecracker : firecrackers.values()) {
                firecracker.close();
            }
        }
    }
}
