package dev.bulkhead.server.isolation;

class QemuEmulationIT extends MicrovmContract {
    @Override
    String defaults() {
        return "vmm: qemu, accelerator: emulation";
    }

    @Override
    String backend() {
        return "qemu";
    }

    @Override
    String accelerator() {
        return "emulation";
    }
}
