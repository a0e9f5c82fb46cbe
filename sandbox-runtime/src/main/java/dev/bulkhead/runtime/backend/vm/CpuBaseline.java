package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.host.Architecture;
import java.util.List;

/** The processor that guests are shown. A running guest relies on its features, so it resumes only on an equal one. */
public interface CpuBaseline {
    Architecture architecture();

    /** What sets it apart from other baselines, for {@link Hardware#fingerprint}. */
    List<String> identity();

    /** The value of QEMU's -cpu. A guest cannot start VMs on it, which would open much more of KVM to it. */
    String qemuModel(boolean kvm);

    /** The rate of the time-stamp counter, which an emulated guest is told. */
    long tscKilohertz();
}
