package dev.bulkhead.runtime.vm;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;

/** A running microVM. It owns its process and its scratch folder. */
public final class Vm implements AutoCloseable {
    /** The layers disk is a sparse file of this size, which bounds a sandbox's packages. */
    public static final long LAYERS_CAPACITY = 64L << 30;

    static final Duration START_PATIENCE = Duration.ofSeconds(120);

    private static final long LAYER_ALIGNMENT = 1 << 20;

    private final QemuProcess qemu;
    private final Agent agent;
    private final Path folder;
    private final boolean kvm;
    private long layersEnd = LAYER_ALIGNMENT;
    private boolean closed;

    private Vm(QemuProcess qemu, Agent agent, Path folder, boolean kvm) {
        this.qemu = qemu;
        this.agent = agent;
        this.folder = folder;
        this.kvm = kvm;
    }

    /** Takes over a new QEMU, loads a saved state if there is one, and waits for the agent. */
    static Vm start(QemuProcess qemu, Path folder, boolean kvm, Optional<Path> state) throws InterruptedException {
        Future<?> deadline = Threads.after(START_PATIENCE, qemu::kill);
        try {
            SocketChannel channel = qemu.connect();
            if (state.isPresent()) {
                qemu.load(state.get());
            }
            Agent agent = new Agent(Sockets.input(channel), Sockets.output(channel));
            agent.awaitGreeting(START_PATIENCE);
            return new Vm(qemu, agent, folder, kvm);
        } catch (IOException e) {
            qemu.close();
            String cause = deadline.isDone()
                    ? "it did not answer within " + START_PATIENCE.toSeconds() + " s"
                    : e.getMessage();
            throw new Fault(
                    Fault.Code.VM_FAILED,
                    ("The VM did not start: " + cause + ". Run `bulkhead doctor` on the host.\n" + qemu.output())
                            .strip(),
                    e);
        } catch (InterruptedException | RuntimeException e) {
            qemu.close();
            throw e;
        } finally {
            deadline.cancel(false);
        }
    }

    public Agent agent() {
        return agent;
    }

    public long pid() {
        return qemu.pid();
    }

    public boolean usesKvm() {
        return kvm;
    }

    /** Puts a layer's image on the VM's layers disk, where the agent can then mount it. */
    public synchronized Agent.Extent attach(Path image) throws IOException {
        Agent.Extent extent = new Agent.Extent(layersEnd, Files.size(image));
        if (closed) {
            throw new IOException("the VM has ended");
        }
        SparseFiles.copyInto(image, folder.resolve(Machine.LAYERS), extent.offset());
        layersEnd += (extent.size() / LAYER_ALIGNMENT + 1) * LAYER_ALIGNMENT;
        return extent;
    }

    /** Stops the VM for good, and returns the state that goes with its memory and disk files. */
    byte[] save() throws IOException, InterruptedException {
        Future<?> deadline = Threads.after(START_PATIENCE, qemu::kill);
        try {
            agent.suspend();
            return qemu.save();
        } finally {
            deadline.cancel(false);
        }
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        agent.end("it was stopped");
        qemu.close();
        try {
            Folders.delete(folder);
        } catch (IOException e) {
            // The next server to start sweeps it.
        }
    }
}
