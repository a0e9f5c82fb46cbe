package dev.bulkhead.runtime.backend.firecracker;

import dev.bulkhead.runtime.backend.vm.CpuBaseline;
import dev.bulkhead.runtime.backend.vm.Hardware;
import dev.bulkhead.runtime.backend.vm.Jail;
import dev.bulkhead.runtime.backend.vm.Monitor;
import dev.bulkhead.runtime.backend.vm.VmLaunch;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Firecracker's machine, and the requests that set it up. It has four disks and a vsock device, and no network card. */
record FirecrackerHardware(
        FirecrackerBinaries binaries, CpuBaseline cpu, int cpus, long memoryMebibytes, long diskBytes)
        implements Hardware {
    /** The one folder that Firecracker can write in, since it makes its own sockets. */
    static final String SOCKETS = "sockets";

    static final String API = SOCKETS + "/api";
    static final String VSOCK = SOCKETS + "/vsock";

    /** Where Firecracker sends a guest's connection to the host's port 1. */
    static final String CHANNEL = VSOCK + "_1";

    /** A PUT. Its body is sorted, so that its text is the same every time. */
    record Setting(String path, SortedMap<String, Object> body) {
        Setting(String path, Map<String, Object> body) {
            this(path, new TreeMap<>(body));
        }
    }

    List<Setting> settings() {
        return List.of(
                new Setting(
                        "/machine-config",
                        Map.of("vcpu_count", cpus, "mem_size_mib", memoryMebibytes, "track_dirty_pages", true)),
                new Setting("/cpu-config", cpuConfig()),
                new Setting(
                        "/boot-source",
                        Map.of(
                                "kernel_image_path",
                                VmLaunch.KERNEL,
                                "initrd_path",
                                VmLaunch.INITRAMFS,
                                "boot_args",
                                Hardware.kernelArguments(cpu.architecture()) + ownKernelArguments())),
                // The guest names its disks in this order.
                disk(VmLaunch.ROOT, true),
                disk(VmLaunch.DISK, false),
                disk(VmLaunch.LAYERS, true),
                disk(VmLaunch.ADDITIONS, true),
                new Setting("/vsock", Map.of("guest_cid", 3, "uds_path", VSOCK)));
    }

    private Map<String, Object> cpuConfig() {
        return switch (cpu.architecture()) {
            // Without vmx and svm a guest cannot start VMs, which would open much more of KVM to it.
            case X86_64 -> Map.of("cpuid_modifiers", List.of(clearFlag("0x1", 5), clearFlag("0x80000001", 2)));
        };
    }

    private String ownKernelArguments() {
        return switch (cpu.architecture()) {
            // Firecracker ends when the guest resets its keyboard controller.
            case X86_64 -> " reboot=k i8042.noaux i8042.nomux i8042.dumbkbd";
        };
    }

    private static Setting disk(String name, boolean readOnly) {
        return new Setting(
                "/drives/" + name,
                Map.of("drive_id", name, "path_on_host", name, "is_root_device", false, "is_read_only", readOnly));
    }

    private static Map<String, Object> clearFlag(String leaf, int bit) {
        String bitmap = "0b" + "x".repeat(31 - bit) + "0" + "x".repeat(bit);
        List<Object> modifiers = List.of(new TreeMap<>(Map.of("register", "ecx", "bitmap", bitmap)));
        return new TreeMap<>(Map.of("leaf", leaf, "subleaf", "0x0", "flags", 0, "modifiers", modifiers));
    }

    @Override
    public boolean kvm() {
        return true;
    }

    @Override
    public List<String> modules() {
        return Stream.concat(Template.ROOT_MODULES.stream(), Template.VSOCK_MODULES.stream())
                .toList();
    }

    @Override
    public boolean mapsReadOnlyMemory() {
        return true;
    }

    /** Firecracker promises to load a snapshot only under the host kernel that it was taken on. */
    @Override
    public String fingerprint() {
        List<String> inputs = new ArrayList<>(
                List.of("firecracker " + binaries.version(), settings().toString()));
        inputs.addAll(cpu.identity());
        inputs.addAll(List.of(System.getProperty("os.version"), Long.toString(diskBytes)));
        return Hashes.name(inputs);
    }

    @Override
    public Monitor start(Jail jail, VmLaunch launch) throws IOException {
        return new FirecrackerMonitor(jail, this, launch);
    }
}
