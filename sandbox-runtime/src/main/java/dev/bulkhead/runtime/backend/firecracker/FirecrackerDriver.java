package dev.bulkhead.runtime.backend.firecracker;

import dev.bulkhead.policy.tools.Accelerator;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.backend.Driver;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.backend.qemu.HostChecks;
import dev.bulkhead.runtime.backend.vm.BootState;
import dev.bulkhead.runtime.backend.vm.BootStates;
import dev.bulkhead.runtime.backend.vm.CpuBaseline;
import dev.bulkhead.runtime.backend.vm.HostCpu;
import dev.bulkhead.runtime.backend.vm.Jail;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Starts one server's VMs under Firecracker. It needs KVM, and never falls back on anything else. */
public final class FirecrackerDriver implements Driver, AutoCloseable {
    private static final int MAX_CPUS = 32;

    private final FirecrackerBinaries binaries;
    private final CpuBaseline cpu;
    private final BootStates bootStates;

    /** Fails, with the mend, if this host cannot run a jailed Firecracker. */
    public FirecrackerDriver(Path cacheFolder, Path stateFolder, boolean noJail)
            throws IOException, InterruptedException {
        binaries = usable(noJail);
        cpu = HostCpu.ofHost();
        bootStates = new BootStates(cacheFolder, stateFolder, Jail.verified(noJail));
    }

    /** Says which Firecracker would run and how, or throws a fault that gives the mend. */
    public static String check(boolean noJail) throws IOException, InterruptedException {
        FirecrackerBinaries found = usable(noJail);
        return "version " + found.version() + (found.jailer().isPresent() ? ", under its jailer" : "");
    }

    private static FirecrackerBinaries usable(boolean noJail) throws IOException, InterruptedException {
        FirecrackerBinaries found = FirecrackerBinaries.find(Programs::find, Programs.runningAsRoot() && !noJail);
        Optional<String> obstacle = HostChecks.kvmObstacle();
        if (obstacle.isPresent()) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY,
                    "Firecracker needs KVM, but " + obstacle.get() + ". Or write `vmm: qemu`, which can emulate.");
        }
        return found;
    }

    @Override
    public void prepare(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        bootState(template, tool, progress);
    }

    @Override
    public Guest restore(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        return bootState(template, tool, progress).restore();
    }

    @Override
    public String fingerprint(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        return bootState(template, tool, progress).fingerprint();
    }

    @Override
    public Guest resume(Template template, ToolPolicy tool, Path images, List<Path> layers)
            throws IOException, InterruptedException {
        return bootState(template, tool, step -> {}).resume(images, layers);
    }

    private BootState bootState(Template template, ToolPolicy tool, Consumer<String> progress)
            throws IOException, InterruptedException {
        requireFit(template, tool);
        Limits limits = tool.limits();
        return bootStates.of(
                template,
                new FirecrackerHardware(
                        binaries,
                        cpu,
                        limits.cpus(),
                        limits.memory().bytes() >> 20,
                        limits.disk().bytes() >> 20 << 20),
                progress);
    }

    static void requireFit(Template template, ToolPolicy tool) {
        if (tool.accelerator() == Accelerator.EMULATION) {
            throw unfit(tool, "it cannot emulate. Remove `accelerator: emulation`");
        }
        if (tool.limits().cpus() > MAX_CPUS) {
            throw unfit(tool, "it gives a VM at most " + MAX_CPUS + " processors. Lower limits.cpus");
        }
        if (!Template.VSOCK_MODULES.stream().map(template::module).allMatch(Files::exists)) {
            throw unfit(
                    tool,
                    "the template " + template.name() + " was built without vsock's modules. Use a new sandbox, on"
                            + " a template that this version of Bulkhead built");
        }
    }

    private static Fault unfit(ToolPolicy tool, String why) {
        return new Fault(
                Fault.Code.HOST_NOT_READY,
                "Firecracker cannot run " + tool.name().id() + ": " + why + ", or write `vmm: qemu`.");
    }

    @Override
    public void close() throws IOException {
        bootStates.close();
    }
}
