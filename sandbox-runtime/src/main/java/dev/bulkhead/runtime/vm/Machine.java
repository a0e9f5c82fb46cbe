package dev.bulkhead.runtime.vm;

import dev.bulkhead.runtime.host.Hashes;
import java.util.ArrayList;
import java.util.List;

/**
 * The hardware of a VM, and QEMU's command line for it. Files have the same relative names in every
 * VM, so a saved state fits any VM with an equal machine.
 */
record Machine(Qemu qemu, Cpu host, boolean kvm, int cpus, long memoryMebibytes, long diskBytes) {
    static final String KERNEL = "vmlinux";
    static final String INITRAMFS = "initramfs";
    static final String ROOT = "root";
    static final String DISK = "disk";
    static final String LAYERS = "layers";
    static final String ADDITIONS = "additions";
    static final String MEMORY = "memory";
    static final String CHANNEL = "channel.sock";
    static final String CONTROL = "control.sock";
    static final String STATE = "state";

    /** Where the guest's memory comes from. */
    enum Memory {
        /** A file that the guest writes through to, for a boot that will be saved. */
        SHARED_FILE("mem-path=" + MEMORY + ",share=on"),
        /** Copy-on-write over a file that QEMU cannot write. */
        READ_ONLY_FILE("mem-path=" + MEMORY + ",share=off,readonly=on,rom=off"),
        /** Copy-on-write over a file that belongs to this VM alone. */
        OWN_FILE("mem-path=" + MEMORY + ",share=off"),
        /** Copy-on-write over sealed memory at descriptor 3. */
        SEALED("mem-path=/proc/self/fd/3,share=off");

        private final String options;

        Memory(String options) {
            this.options = options;
        }
    }

    List<String> command(Memory memory) {
        boolean coldBoot = memory == Memory.SHARED_FILE;
        List<String> command =
                new ArrayList<>(List.of(qemu.program().toString(), "-nodefaults", "-no-user-config", "-no-reboot"));
        option(command, "-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
        option(command, "-display", "none");
        option(command, "-machine", "microvm,acpi=on,rtc=on,memory-backend=ram,suppress-vmdesc=on");
        option(command, "-global", "migration.send-configuration=off");
        option(command, "-accel", kvm ? "kvm" : "tcg,tb-size=256");
        option(command, "-cpu", kvm ? "host,vmx=off,svm=off" : "max,la57=off");
        option(command, "-smp", Integer.toString(cpus));
        option(command, "-m", memoryMebibytes + "M");
        option(command, "-object", "memory-backend-file,id=ram,size=" + memoryMebibytes + "M," + memory.options);
        option(command, "-serial", coldBoot ? "stdio" : "null");
        disk(command, ROOT, "readonly=on");
        // The disk never outlives the guest's memory, so a flush would protect nothing.
        disk(command, DISK, "cache=unsafe,discard=unmap,werror=report");
        disk(command, LAYERS, "readonly=on");
        disk(command, ADDITIONS, "readonly=on");
        option(command, "-device", "virtio-serial-device,max_ports=2");
        option(command, "-chardev", "socket,id=channel,path=" + CHANNEL);
        option(command, "-device", "virtserialport,chardev=channel,nr=1");
        option(command, "-qmp", "unix:" + CONTROL);
        if (coldBoot) {
            option(command, "-kernel", KERNEL);
            option(command, "-initrd", INITRAMFS);
            option(command, "-append", kernelArguments());
        } else {
            option(command, "-incoming", "defer");
        }
        return command;
    }

    /** Equal for two machines if one can load what the other saved. */
    String fingerprint() {
        List<String> inputs = new ArrayList<>(command(Memory.SHARED_FILE));
        inputs.addAll(List.of(qemu.version(), host.model(), host.flags().toString(), Long.toString(diskBytes)));
        return Hashes.name(inputs);
    }

    private String kernelArguments() {
        String common = "console=ttyS0 quiet loglevel=3 panic=-1 reboot=t cryptomgr.notests no_timer_check pci=off"
                + " init_on_alloc=0 transparent_hugepage=never audit=0 nowatchdog";
        // Emulation has no speculation to guard against, and translates code again at each new address.
        return kvm
                ? common
                : common + " tsc=reliable tsc_early_khz=" + host.tscKilohertz() + " mitigations=off norandmaps";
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
