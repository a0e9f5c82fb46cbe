package dev.bulkhead.runtime.backend;

import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.GuestCpus;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Where one tool runs, whatever the back end. It owns its processes and its scratch folder. */
public interface Guest extends GuestCpus, AutoCloseable {
    Agent agent();

    /** The process that stands for it, as the host numbers it. */
    long pid();

    /** {@code kvm}, {@code emulation}, or {@code none} where there is no VM. */
    String accelerator();

    /** Sentences on the limits of its policy that this host cannot hold it to. */
    default List<String> unenforced() {
        return List.of();
    }

    /** Makes a layer's image available to the agent, which can then mount it. */
    Agent.Extent attach(Path image) throws IOException;

    /** What was saved can be resumed only by a driver that gives the same fingerprint. */
    String fingerprint();

    /** Stops the guest, whose agent must be suspended, and writes its state, memory and disk to a folder. */
    void save(Path images) throws IOException;

    /** What its own disk takes on the host. */
    long diskBytes();

    /** What is still on the host after {@link #close}. */
    List<String> leftovers();

    @Override
    void close();
}
