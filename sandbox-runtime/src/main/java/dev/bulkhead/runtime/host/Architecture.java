package dev.bulkhead.runtime.host;

import dev.bulkhead.runtime.fault.Fault;

/**
 * A kind of processor, and what differs with it. Guests have the host's. What only one monitor needs to know is a
 * switch on this without a default, so the compiler finds each place that a new constant must fill.
 *
 * <p>The server makes its system calls through the C library, and needs no numbers for them. The structures that it
 * reads (statx, linux_dirent64 and statvfs) and its other flags are alike on x86-64 and arm64.
 */
public enum Architecture {
    X86_64(
            new Names("amd64", "amd64", "x86_64", "ld-linux-x86-64.so.2"),
            new OpenFlags(0200000, 0400000),
            new QemuSystem("qemu-system-x86_64", "qemu-system-x86", "microvm,acpi=on,rtc=on"),
            "ttyS0");

    /**
     * What others call it.
     *
     * @param go also OCI's name, which takes Go's
     * @param kernel as in {@code uname -m} and in wheels' tags
     * @param loader the file of glibc's dynamic loader
     */
    public record Names(String debian, String go, String kernel, String loader) {}

    /** O_DIRECTORY and O_NOFOLLOW. */
    record OpenFlags(int directory, int noFollow) {}

    /** {@code machine} is the machine type, with the options that only it has. */
    public record QemuSystem(String program, String debianPackage, String machine) {}

    private static final String OF_JAVA = System.getProperty("os.arch");

    // Error Prone cannot tell that records of strings and numbers never change.
    @SuppressWarnings("ImmutableEnumChecker")
    public final Names names;

    @SuppressWarnings("ImmutableEnumChecker")
    final OpenFlags openFlags;

    @SuppressWarnings("ImmutableEnumChecker")
    public final QemuSystem qemu;

    /** The kernel's name for a guest's first serial port. */
    public final String console;

    Architecture(Names names, OpenFlags openFlags, QemuSystem qemu, String console) {
        this.names = names;
        this.openFlags = openFlags;
        this.qemu = qemu;
        this.console = console;
    }

    /** Fails on a host of any other kind: with the wrong open flags, the server would follow a guest's links. */
    public static Architecture host() {
        return ofJava(OF_JAVA);
    }

    static Architecture ofJava(String name) {
        if (!name.equals("amd64")) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY, "Bulkhead runs on x86-64 hosts only. This Java is for " + name + ".");
        }
        return X86_64;
    }

    /** As an OCI image names it. */
    public String platform() {
        return "linux/" + names.go();
    }
}
