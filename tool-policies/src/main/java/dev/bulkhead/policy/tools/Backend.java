package dev.bulkhead.policy.tools;

import java.util.Locale;

/** What runs a tool: one of two virtual machine monitors, or namespaces. */
public enum Backend {
    QEMU,
    FIRECRACKER,
    PROCESS;

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }

    public Isolation isolation() {
        return this == PROCESS ? Isolation.PROCESS : Isolation.MICROVM;
    }
}
