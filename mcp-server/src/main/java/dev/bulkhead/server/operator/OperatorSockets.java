package dev.bulkhead.server.operator;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.Terminals;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.gate.Gate;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Opens the {@link OperatorSocket} of each sandbox that one process holds. */
public final class OperatorSockets implements Sandboxes.OperatorListener {
    record Shells(Gate gate, Terminals terminals) {}

    private volatile @Nullable Shells shells;

    /** Call it before any sandbox is opened. The gate and the sandboxes are made after their listener. */
    public void serveShells(Gate gate, Sandboxes sandboxes) {
        shells = new Shells(gate, sandboxes.terminals());
    }

    @Override
    public AutoCloseable listen(SandboxLifecycle sandboxLifecycle, SandboxAddress address, Path socket)
            throws IOException {
        return new OperatorSocket(sandboxLifecycle, requireNonNull(shells), address, socket);
    }
}
