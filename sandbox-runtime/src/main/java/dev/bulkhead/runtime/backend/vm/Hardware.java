package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.host.Architecture;
import java.io.IOException;
import java.util.List;

/** A VM's hardware, as one monitor program provides it. Equal ones share a boot state. */
public interface Hardware {
    /** The kernel's arguments on any hardware. */
    static String kernelArguments(Architecture architecture) {
        return "console=" + architecture.console + " quiet loglevel=3 panic=-1 cryptomgr.notests no_timer_check pci=off"
                + " init_on_alloc=0 transparent_hugepage=never audit=0 nowatchdog";
    }

    boolean kvm();

    long memoryMebibytes();

    long diskBytes();

    /** What the guest's kernel needs to find its disks and its channel, each after those that it needs. */
    List<String> modules();

    /** Whether the monitor can map a memory file that it may not write. */
    boolean mapsReadOnlyMemory();

    /** Equal for two machines if one can load what the other saved. */
    String fingerprint();

    /** Equal for two machines if a template also boots alike on both. */
    default String bootFingerprint() {
        return fingerprint();
    }

    Monitor start(Jail jail, VmLaunch launch) throws IOException;
}
