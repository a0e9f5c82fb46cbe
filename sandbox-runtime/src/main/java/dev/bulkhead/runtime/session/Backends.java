package dev.bulkhead.runtime.session;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.backend.Driver;
import dev.bulkhead.runtime.backend.firecracker.FirecrackerDriver;
import dev.bulkhead.runtime.backend.process.ProcessDriver;
import dev.bulkhead.runtime.backend.qemu.QemuDriver;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A server's drivers. Each is made on first use, and a failure is not remembered, so mending the host needs no restart. */
public final class Backends implements AutoCloseable {
    private final Locations locations;
    /** By whether it does without the jail, which each policy decides for itself. */
    private final Map<Boolean, QemuDriver> qemus = new HashMap<>();

    private final Map<Boolean, FirecrackerDriver> firecrackers = new HashMap<>();
    private @Nullable ProcessDriver processes;
    private boolean closed;

    /** The drivers as one policy has them. */
    public final class Drivers {
        private final boolean noJail;

        private Drivers(boolean noJail) {
            this.noJail = noJail;
        }

        public Driver of(ToolPolicy tool) throws IOException, InterruptedException {
            return switch (tool.backend()) {
                case QEMU -> qemu();
                case FIRECRACKER -> firecracker(noJail);
                case PROCESS -> processes();
            };
        }

        /** Templates are built under QEMU, whatever runs the tools. */
        public QemuDriver qemu() throws IOException, InterruptedException {
            return Backends.this.qemu(noJail);
        }
    }

    public Backends(Locations locations) {
        this.locations = locations;
    }

    public Drivers under(Policy policy) {
        return new Drivers(policy.unsafe().noJail());
    }

    private synchronized QemuDriver qemu(boolean noJail) throws IOException, InterruptedException {
        requireOpen();
        if (!qemus.containsKey(noJail)) {
            qemus.put(noJail, new QemuDriver(locations.cache(), locations.state(), noJail));
        }
        return requireNonNull(qemus.get(noJail));
    }

    private synchronized FirecrackerDriver firecracker(boolean noJail) throws IOException, InterruptedException {
        requireOpen();
        if (!firecrackers.containsKey(noJail)) {
            firecrackers.put(noJail, new FirecrackerDriver(locations.cache(), locations.state(), noJail));
        }
        return requireNonNull(firecrackers.get(noJail));
    }

    private synchronized ProcessDriver processes() throws IOException {
        requireOpen();
        if (processes == null) {
            processes = new ProcessDriver(locations.cache(), locations.state());
        }
        return processes;
    }

    private void requireOpen() throws IOException {
        if (closed) {
            throw new IOException("the server is stopping");
        }
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        if (processes != null) {
            processes.close();
        }
        for (QemuDriver qemu : qemus.values()) {
            qemu.close();
        }
        for (FirecrackerDriver firecracker : firecrackers.values()) {
            firecracker.close();
        }
    }
}
