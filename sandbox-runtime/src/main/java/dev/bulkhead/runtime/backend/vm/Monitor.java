package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.guest.Agent;
import java.io.IOException;
import java.nio.file.Path;

/** The program that runs one VM. Its steps have no deadline of their own: killing the process ends them. */
public interface Monitor extends AutoCloseable {
    JailedProcess process();

    /** Boots the guest or loads its state, lets it run, and returns its agent, which may not have answered yet. */
    Agent connect() throws IOException, InterruptedException;

    default boolean hasFilePort() {
        return false;
    }

    default boolean canHalt() {
        return false;
    }

    /** Stops the guest until {@link #proceed}, and leaves its channel as it is. */
    default void halt() throws IOException {
        throw new IOException("this monitor cannot halt a guest");
    }

    /** Stops the guest and writes the state of its processors and devices to {@link VmLaunch#STATE} in its folder. */
    void stopAndSave() throws IOException;

    /** Makes a file of the memory that a restored or resumed guest had at {@link #stopAndSave}. */
    void keepMemory(Path file) throws IOException;

    void proceed() throws IOException;

    @Override
    void close();
}
