package dev.bulkhead.runtime.backend.qemu;

import dev.bulkhead.policy.tools.Accelerator;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.backend.Driver;
import dev.bulkhead.runtime.backend.vm.BootState;
import dev.bulkhead.runtime.backend.vm.BootStates;
import dev.bulkhead.runtime.backend.vm.CpuBaseline;
import dev.bulkhead.runtime.backend.vm.HostCpu;
import dev.bulkhead.runtime.backend.vm.Jail;
import dev.bulkhead.runtime.backend.vm.Vm;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.ScratchFolder;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import jnr.unixsocket.UnixSocketChannel;
import jnr.unixsocket.UnixSocketOptions;

/** Starts one server's VMs under QEMU. */
public final class QemuDriver implements Driver, AutoCloseable {
    private static final System.Logger LOG = System.getLogger(QemuDriver.class.getName());

    private final QemuBinary qemu;
    private final CpuBaseline cpu;
    private final BootStates bootStates;
    private volatile Optional<String> kvmObstacle;
    private volatile boolean kvmProved;

    /** Fails, with the mend, if this host cannot run a jailed VM. */
    public QemuDriver(Path cacheFolder, Path stateFolder, boolean noJail) throws IOException, InterruptedException {
        qemu = QemuBinary.find();
        HostCpu host = HostCpu.ofHost();
        cpu = host;
        kvmObstacle = kvmObstacle(host);
        bootStates = new BootStates(cacheFolder, stateFolder, Jail.verified(noJail));
    }

    /** jnr writes a class for each set of calls on first use, which takes as long as starting a VM. */
    public static void linkSystemCalls() throws IOException {
        Descriptor.of(Path.of("/")).close();
        for (UnixSocketChannel end : UnixSocketChannel.pair()) {
            try (end) {
                var unused = end.getOption(UnixSocketOptions.SO_PEERCRED);
            }
        }
    }

    /** Removes the sockets and scratch disks of servers that were killed. */
    public static void sweep(Path stateFolder) throws IOException {
        ScratchFolder.sweep(BootStates.runFolders(stateFolder));
    }

    /** Without the processor's flag the device is left alone, since whatever provides it is not hardware. */
    static Optional<String> kvmObstacle(HostCpu cpu) {
        if (!cpu.hasVirtualization()) {
            return Optional.of("the processor has neither vmx nor svm; turn on virtualization in the firmware, or"
                    + " nested virtualization for this machine");
        }
        if (!Files.exists(Jail.KVM)) {
            return Optional.of("/dev/kvm is missing; run `sudo modprobe kvm_intel` or `sudo modprobe kvm_amd`");
        }
        return Files.isWritable(Jail.KVM)
                ? Optional.empty()
                : Optional.of("this user may not open /dev/kvm; run `sudo usermod -aG kvm $USER` and log in again");
    }

    /** Why VMs run under emulation, if they do. */
    public Optional<String> kvmObstacle() {
        return kvmObstacle;
    }

    @Override
    public void prepare(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        bootState(template, tool, progress);
    }

    @Override
    public Vm restore(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        return bootState(template, tool, progress).restore();
    }

    @Override
    public String fingerprint(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        return bootState(template, tool, progress).fingerprint();
    }

    @Override
    public Vm resume(Template template, ToolPolicy tool, Path images, List<Path> layers)
            throws IOException, InterruptedException {
        return bootState(template, tool, step -> {}).resume(images, layers);
    }

    /** A folder that is removed when this server ends, however it ends. */
    public Path newScratchFolder() throws IOException {
        return bootStates.newScratchFolder();
    }

    /** How long the same VM takes to boot from nothing until its agent answers. */
    public Duration timeColdBoot(Template template, ToolPolicy tool) throws IOException, InterruptedException {
        BootState state = bootState(template, tool, step -> {});
        Path images = bootStates.newScratchFolder();
        long start = System.nanoTime();
        try (Vm unused = state.launcher().boot(images)) {
            return Duration.ofNanos(System.nanoTime() - start);
        } finally {
            Folders.delete(images);
        }
    }

    private BootState bootState(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        if (tool.accelerator() != Accelerator.EMULATION && kvmObstacle.isEmpty()) {
            try {
                BootState state = saved(template, tool.limits(), true, progress);
                // A stale save is replaced here, so only a failure of a new boot counts against KVM.
                if (!kvmProved) {
                    state.restore().close();
                    kvmProved = true;
                }
                return state;
            } catch (Fault e) {
                if (kvmProved || e.code() != Fault.Code.VM_FAILED) {
                    throw e;
                }
                kvmObstacle = Optional.of("a trial boot failed (" + e.getMessage() + ")");
                // Few clients show progress, and the operator has to learn of this.
                LOG.log(System.Logger.Level.WARNING, "KVM cannot be used: " + kvmObstacle.get());
                progress.accept("KVM cannot be used: " + kvmObstacle.get());
            }
        }
        if (tool.accelerator() == Accelerator.KVM) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY,
                    "The policy says `accelerator: kvm` for " + tool.name().id() + ", but " + kvmObstacle.orElse("")
                            + ". Or allow emulation with `accelerator: auto`.");
        }
        return saved(template, tool.limits(), false, progress);
    }

    private BootState saved(Template template, Limits limits, boolean kvm, Consumer<String> progress)
            throws IOException, InterruptedException {
        QemuHardware machine = new QemuHardware(
                qemu,
                cpu,
                kvm,
                limits.cpus(),
                limits.memory().bytes() >> 20,
                limits.disk().bytes() >> 20 << 20);
        return bootStates.of(template, machine, progress);
    }

    @Override
    public void close() throws IOException {
        bootStates.close();
    }
}
