package dev.bulkhead.runtime.vm;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Sockets;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** A running microVM. It owns its process and its scratch folder. */
public final class Vm implements Guest {
    static final Duration START_PATIENCE = Duration.ofMinutes(2);

    private static final int MAX_STATE = 16 << 20;

    private final QemuProcess qemu;
    private final Agent agent;
    private final Path folder;
    private final Machine machine;
    private final Path mappedMemory;
    private final LayersDisk layers;
    private boolean closed;

    private Vm(QemuProcess qemu, Agent agent, Path folder, Machine machine, Path mappedMemory, LayersDisk layers) {
        this.layers = layers;
        this.qemu = qemu;
        this.agent = agent;
        this.folder = folder;
        this.machine = machine;
        this.mappedMemory = mappedMemory;
    }

    /**
     * Takes over a new QEMU, loads a saved state if there
     * is one, and waits for the agent.
     */
    static Vm start(
            QemuProcess qemu, Path folder, Machine machine, Path mappedMemory, LayersDisk layers, Optional<Path> state)
            throws InterruptedException {
        Future<?> deadline = Threads.after(START_PATIENCE, qemu::kill);
        try {
            SocketChannel channel = qemu.connect();
            if (state.isPresent()) {
                qemu.load(state.get());
            }
            Agent agent = new Agent(Sockets.input(channel), Sockets.output(channel));
            agent.awaitGreeting(START_PATIENCE);
            return new Vm(qemu, agent, folder, machine, mappedMemory, layers);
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

    @Override
    public Agent agent() {
        return agent;
    }

    @Override
    public long pid() {
        return qemu.pid();
    }

    @Override
    public String accelerator() {
        return machine.kvm() ? "kvm" : "emulation";
    }

    @Override
    public long diskBytes() {
        return Folders.allocated(folder.resolve(Machine.DISK));
    }

    @Override
    public List<String> leftovers() {
        List<String> left = new ArrayList<>();
        if (qemu.isAlive()) {
            left.add("its process");
        }
        if (Files.exists(folder)) {
            left.add("its scratch folder");
        }
        return left;
    }

    @Override
    public synchronized Agent.Extent attach(Path image) throws IOException {
        if (closed) {
            throw new IOException("the VM has ended");
        }
        return layers.add(image);
    }

    @Override
    public String fingerprint() {
        return machine.fingerprint();
    }

    @Override
    public void save(Path images) throws IOException {
        saveState(images);
        SparseFiles.copy(mappedMemory, images.resolve(Machine.MEMORY));
        GuestMemory.writeChanges(pid(), images.resolve(Machine.MEMORY));
        Files.createLink(images.resolve(Machine.DISK), folder.resolve(Machine.DISK));
    }

    /** Whether a folder that {@link #save} wrote still has all that a resume needs. */
    public static boolean isWhole(Path images) {
        return Stream.of(Machine.STATE, Machine.MEMORY, Machine.DISK)
                .allMatch(name -> Files.exists(images.resolve(name)));
    }

    void saveState(Path images) throws IOException {
        withDeadline(qemu::stopAndSave);
        if (Files.size(folder.resolve(Machine.STATE)) > MAX_STATE) {
            throw new IOException("QEMU wrote a state of over " + MAX_STATE + " bytes");
        }
        Files.copy(folder.resolve(Machine.STATE), images.resolve(Machine.STATE));
    }

    @Override
    public void proceed() throws IOException {
        withDeadline(qemu::proceed);
    }

    private interface Step {
        void run() throws IOException;
    }

    private void withDeadline(Step step) throws IOException {
        Future<?> deadline = Threads.after(START_PATIENCE, qemu::kill);
        try {
            step.run();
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
