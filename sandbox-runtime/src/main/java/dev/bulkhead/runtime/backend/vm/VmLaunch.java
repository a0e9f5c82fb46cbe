package dev.bulkhead.runtime.backend.vm;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * What a monitor is given to start one VM. Files have the same relative names in every VM, so a saved state fits any
 * VM with equal hardware.
 *
 * @param folder the VM's scratch folder, which the monitor cannot write in
 * @param memory where the host reads the file that the monitor knows as {@link #MEMORY}
 * @param sealedMemory a copy of that, for a monitor that cannot map it read-only
 * @param state of the processors and devices, unless this is a boot
 */
public record VmLaunch(
        Kind kind, Path folder, List<Jail.File> files, Path memory, Optional<Path> sealedMemory, Optional<Path> state) {
    public static final String KERNEL = "vmlinux";
    public static final String INITRAMFS = "initramfs";
    public static final String ROOT = "root";
    public static final String DISK = "disk";
    public static final String LAYERS = "layers";
    public static final String ADDITIONS = "additions";
    public static final String MEMORY = "memory";
    public static final String STATE = "state";

    /** An empty file beside a saved state, if its VM had a port for shared files. */
    public static final String FILE_PORT = "file-port";

    /** Whether the VM may have a port for shared files. One that goes on from a saved state must have what it had. */
    public boolean allowsFilePort() {
        return state.map(saved -> Files.exists(saved.resolveSibling(FILE_PORT))).orElse(true);
    }

    public enum Kind {
        /** From nothing. Once it is saved, its memory file holds its memory. */
        BOOT,
        /** As one of many, from a memory file that must never change. */
        RESTORE,
        /** From a memory file that belongs to this VM alone. */
        RESUME
    }
}
