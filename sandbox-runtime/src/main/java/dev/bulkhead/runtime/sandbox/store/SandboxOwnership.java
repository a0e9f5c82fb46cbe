package dev.bulkhead.runtime.sandbox.store;

import java.io.IOException;
import java.util.Optional;

/** Decides which one process may change a sandbox or a snapshot. */
public interface SandboxOwnership {
    /** One process's ownership. It ends with that process, however that ends. */
    interface Claim extends AutoCloseable {
        /** Greater than that of every earlier owner who wrote to it. */
        long epoch();

        /** False once a later owner has written to it. This one must then write no more. */
        boolean isCurrent() throws IOException;

        @Override
        void close();
    }

    /** Empty if it has an owner, or does not exist. */
    Optional<Claim> tryClaim(SandboxStore.Kind kind, SandboxAddress address) throws IOException;

    boolean isOwnedByAnotherProcess(SandboxStore.Kind kind, SandboxAddress address) throws IOException;
}
