package dev.bulkhead.runtime.backend.qemu;

import dev.bulkhead.runtime.backend.vm.HostCpu;
import dev.bulkhead.runtime.backend.vm.Jail;
import java.io.IOException;
import java.util.Optional;

/** What {@link QemuDriver} needs of the host, one thing at a time. Each throws a fault that gives the mend. */
public final class HostChecks {

    private HostChecks() {}

    public static String qemu() throws IOException, InterruptedException {
        return "version " + QemuBinary.find().version();
    }

    public static String jail(boolean givenUp) throws IOException, InterruptedException {
        Jail jail = Jail.verified(givenUp);
        return (givenUp ? "switched off by unsafe.no-jail" : "bubblewrap works")
                + (jail.fromRoot() ? ", and QEMU runs as user " + Jail.USER : "");
    }

    /** Why KVM cannot be used, as far as can be told without a boot. */
    public static Optional<String> kvmObstacle() throws IOException {
        return QemuDriver.kvmObstacle(HostCpu.ofHost());
    }
}
