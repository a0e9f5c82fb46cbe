package dev.bulkhead.policy.tools;

/** The program that runs a microVM. */
public enum Vmm {
    QEMU,
    FIRECRACKER
}
