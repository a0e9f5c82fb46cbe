package dev.bulkhead.runtime.vm;

import java.io.IOException;
import java.util.Optional;

/** What {@link Hypervisor} needs of the host, one thing at a time. Each throws a fault that gives the mend. */
public final class HostChecks {
    /** Ends the first line of a VM's failure. The command that it names leaves it out. */
    public static final String ADVICE = " Run `bulkhead doctor` on the host.";

    private HostChecks() {}

    public static String qemu() throws IOException, InterruptedException {
        return "version " + Qemu.find().version();
    }

    public static String jail(boolean givenUp) throws IOException, InterruptedException {
        Jail jail = Jail.verified(givenUp);
        return (givenUp ? "switched off by unsafe.no-jail" : "bubblewrap works")
                + (jail.fromRoot() ? ", and QEMU runs as user " + Jail.USER : "");
    }

    /** Why KVM cannot be used, as far as can be told without a boot. */
    public static Optional<String> kvmObstacle() throws IOException {
        return Hypervisor.kvmObstacle(Cpu.ofHost());
    }
}
