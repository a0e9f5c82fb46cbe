package dev.bulkhead.policy;

/** The program that runs a microVM. */
public enum Vmm {
    QEMU,
    FIRECRACKER
}
