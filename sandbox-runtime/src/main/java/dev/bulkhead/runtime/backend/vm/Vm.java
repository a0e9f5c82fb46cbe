package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** A running microVM. It owns its process and its scratch folder. */
public final class Vm implements Guest {
    /** Ends the first line of a VM's failure. The command that it names leaves it out. */
    public static final String ADVICE = " Run `bulkhead doctor` on the host.";

    static final Duration START_PATIENCE = Duration.ofMinutes(2);

    private static final int MAX_STATE = 16 << 20;

    private final Monitor monitor;
    private final Agent agent;
    private final Path folder;
    private final Hardware machine;
    private final LayersDisk layers;
    private boolean closed;

    private Vm(Monitor monitor, Agent agent, Path folder, Hardware machine, LayersDisk layers) {
        this.layers = layers;
        this.monitor = monitor;
        this.agent = agent;
        this.folder = folder;
        this.machine = machine;
    }

    /** Takes over a new monitor, and waits for the agent. */
    static Vm start(Monitor monitor, Path folder, Hardware machine, LayersDisk layers) throws InterruptedException {
        Future<?> deadline = Threads.after("vm-deadline", START_PATIENCE, monitor.process()::kill);
        try {
            Agent agent = monitor.connect();
            agent.awaitGreeting(START_PATIENCE);
            return new Vm(monitor, agent, folder, machine, layers);
        } catch (IOException e) {
            monitor.close();
            String cause = deadline.isDone()
                    ? "it did not answer within " + START_PATIENCE.toSeconds() + " s"
                    : e.getMessage();
            throw new Fault(
                    Fault.Code.VM_FAILED,
                    ("The VM did not start: " + cause + "." + ADVICE + "\n"
                                    + monitor.process().output())
                            .strip(),
                    e);
        } catch (InterruptedException | RuntimeException e) {
            monitor.close();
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
        return monitor.process().pid();
    }

    @Override
    public String accelerator() {
        return machine.kvm() ? "kvm" : "emulation";
    }

    @Override
    public long diskBytes() {
        return Folders.allocated(folder.resolve(VmLaunch.DISK));
    }

    @Override
    public List<String> leftovers() {
        List<String> left = new ArrayList<>();
        if (monitor.process().isAlive()) {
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
        monitor.keepMemory(images.resolve(VmLaunch.MEMORY));
        Files.createLink(images.resolve(VmLaunch.DISK), folder.resolve(VmLaunch.DISK));
    }

    /** Whether a folder that {@link #save} wrote still has all that a resume needs. */
    public static boolean isWhole(Path images) {
        return Stream.of(VmLaunch.STATE, VmLaunch.MEMORY, VmLaunch.DISK)
                .allMatch(name -> Files.exists(images.resolve(name)));
    }

    void saveState(Path images) throws IOException {
        withDeadline(monitor::stopAndSave);
        if (Files.size(folder.resolve(VmLaunch.STATE)) > MAX_STATE) {
            throw new IOException("its monitor wrote a state of over " + MAX_STATE + " bytes");
        }
        Files.copy(folder.resolve(VmLaunch.STATE), images.resolve(VmLaunch.STATE));
        if (monitor.hasFilePort()) {
            Files.createFile(images.resolve(VmLaunch.FILE_PORT));
        }
    }

    @Override
    public void proceed() throws IOException {
        withDeadline(monitor::proceed);
    }

    @Override
    public boolean halt() throws IOException {
        if (monitor.canHalt()) {
            withDeadline(monitor::halt);
        }
        return monitor.canHalt();
    }

    private interface Step {
        void run() throws IOException;
    }

    private void withDeadline(Step step) throws IOException {
        Future<?> deadline = Threads.after("vm-deadline", START_PATIENCE, monitor.process()::kill);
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
        monitor.close();
        try {
            Folders.delete(folder);
        } catch (IOException e) {
            // The next server to start sweeps it.
        }
    }
}
