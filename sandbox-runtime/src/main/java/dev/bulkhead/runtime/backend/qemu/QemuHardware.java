package dev.bulkhead.runtime.backend.qemu;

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

/** QEMU's microvm, and the command line for it. */
record QemuHardware(QemuBinary qemu, CpuBaseline cpu, boolean kvm, int cpus, long memoryMebibytes, long diskBytes)
        implements Hardware {
    static final String CHANNEL = "channel.sock";
    static final String FILES = "files.sock";
    static final String CONTROL = "control.sock";

    /**
     * The security modules that are left out have no rules in a guest, and each of their hooks is code to translate and
     * call. Only a boot reads these arguments, so a VM that was saved without them goes on as it was.
     */
    private static final String BOOT_TUNING = " lsm=landlock,yama preempt=none";

    /** Where the guest's memory comes from. */
    enum Memory {
        /** A file that the guest writes through to, for a boot that will be saved. */
        SHARED_FILE("mem-path=" + VmLaunch.MEMORY + ",share=on"),
        /** Copy-on-write over a file that QEMU cannot write. */
        READ_ONLY_FILE("mem-path=" + VmLaunch.MEMORY + ",share=off,readonly=on,rom=off"),
        /** Copy-on-write over a file that belongs to this VM alone. */
        OWN_FILE("mem-path=" + VmLaunch.MEMORY + ",share=off"),
        /** Copy-on-write over sealed memory at descriptor 3. */
        SEALED("mem-path=/proc/self/fd/3,share=off");

        private final String options;

        Memory(String options) {
            this.options = options;
        }
    }

    List<String> command(Memory memory) {
        return command(memory, true);
    }

    /** A VM that was saved without a port for files goes on without one. */
    List<String> command(Memory memory, boolean filePort) {
        boolean coldBoot = memory == Memory.SHARED_FILE;
        List<String> command =
                new ArrayList<>(List.of(qemu.program().toString(), "-nodefaults", "-no-user-config", "-no-reboot"));
        option(command, "-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
        option(command, "-display", "none");
        option(command, "-machine", cpu.architecture().qemu.machine() + ",memory-backend=ram,suppress-vmdesc=on");
        option(command, "-global", "migration.send-configuration=off");
        option(command, "-accel", kvm ? "kvm" : "tcg,tb-size=256");
        option(command, "-cpu", cpu.qemuModel(kvm));
        option(command, "-smp", Integer.toString(cpus));
        option(command, "-m", memoryMebibytes + "M");
        option(command, "-object", "memory-backend-file,id=ram,size=" + memoryMebibytes + "M," + memory.options);
        option(command, "-serial", coldBoot ? "stdio" : "null");
        disk(command, VmLaunch.ROOT, "readonly=on");
        // The disk never outlives the guest's memory, so a flush would protect nothing.
        disk(command, VmLaunch.DISK, "cache=unsafe,discard=unmap,werror=report");
        disk(command, VmLaunch.LAYERS, "readonly=on");
        disk(command, VmLaunch.ADDITIONS, "readonly=on");
        option(command, "-device", "virtio-serial-device,max_ports=" + (filePort ? 3 : 2));
        option(command, "-chardev", "socket,id=channel,path=" + CHANNEL);
        option(command, "-device", "virtserialport,chardev=channel,nr=1");
        if (filePort) {
            option(command, "-chardev", "socket,id=files,path=" + FILES);
            option(command, "-device", "virtserialport,chardev=files,nr=2");
        }
        option(command, "-qmp", "unix:" + CONTROL);
        if (coldBoot) {
            option(command, "-kernel", VmLaunch.KERNEL);
            option(command, "-initrd", VmLaunch.INITRAMFS);
            option(
                    command,
                    "-append",
                    Hardware.kernelArguments(cpu.architecture())
                            + ownKernelArguments()
                            + (filePort ? " BULKHEAD_FILES=port" : ""));
        } else {
            option(command, "-incoming", "defer");
        }
        return command;
    }

    @Override
    public Monitor start(Jail jail, VmLaunch launch) throws IOException {
        return new QemuMonitor(jail, this, launch);
    }

    @Override
    public List<String> modules() {
        return Template.ROOT_MODULES;
    }

    @Override
    public boolean mapsReadOnlyMemory() {
        return qemu.mapsReadOnlyMemory();
    }

    @Override
    public String fingerprint() {
        List<String> inputs = new ArrayList<>(command(Memory.SHARED_FILE, false));
        inputs.add(qemu.version());
        inputs.addAll(cpu.identity());
        inputs.add(Long.toString(diskBytes));
        inputs.replaceAll(word -> word.replace(BOOT_TUNING, ""));
        return Hashes.name(inputs);
    }

    @Override
    public String bootFingerprint() {
        return Hashes.name(List.of(fingerprint(), ownKernelArguments()));
    }

    private String ownKernelArguments() {
        return switch (cpu.architecture()) {
            case X86_64 -> " reboot=t" + (kvm ? "" : emulatedX86Arguments());
        };
    }

    private String emulatedX86Arguments() {
        // Emulation has no speculation to guard against, and translates code again at each new address.
        return " tsc=reliable tsc_early_khz=" + cpu.tscKilohertz()
                + " mitigations=off norandmaps psi=0 randomize_kstack_offset=off hardened_usercopy=off"
                + (qemu.emulatesWideExchange() ? "" : " clearcpuid=cx16") + BOOT_TUNING;
    }

    private static void disk(List<String> command, String name, String options) {
        option(command, "-drive", "if=none,format=raw,file.locking=off,id=" + name + ",file=" + name + "," + options);
        option(command, "-device", "virtio-blk-device,drive=" + name);
    }

    private static void option(List<String> command, String name, String value) {
        command.add(name);
        command.add(value);
    }
}
