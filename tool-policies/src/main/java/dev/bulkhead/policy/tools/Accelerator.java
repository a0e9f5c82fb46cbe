package dev.bulkhead.policy.tools;

import java.util.Locale;

/** How a VM's processor is run. */
public enum Accelerator {
    /** KVM where it works, else emulation. */
    AUTO,
    KVM,
    EMULATION;

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }
}
