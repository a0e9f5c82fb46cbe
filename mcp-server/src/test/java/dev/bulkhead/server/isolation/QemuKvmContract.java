package dev.bulkhead.server.isolation;

/** It needs KVM, so only {@code bulkhead test --kvm-lab} runs it. */
class QemuKvmContract extends MicrovmContract {
    @Override
    String defaults() {
        return "vmm: qemu, accelerator: kvm";
    }

    @Override
    String backend() {
        return "qemu";
    }

    @Override
    String accelerator() {
        return "kvm";
    }
}
