package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.BiFunction;

/** Ownership among the processes of one host: a lock on the folder, and the epoch in its manifest. */
record FolderOwnership(BiFunction<SandboxStore.Kind, SandboxAddress, Path> folders) implements SandboxOwnership {
    private record FolderClaim(Path folder, FolderLock lock, long epoch) implements Claim {
        @Override
        public boolean isCurrent() {
            return storedEpoch(folder) <= epoch;
        }

        @Override
        public void close() {
            lock.close();
        }
    }

    @Override
    public Optional<Claim> tryClaim(SandboxStore.Kind kind, SandboxAddress address) throws IOException {
        Path folder = folders.apply(kind, address);
        return FolderLock.tryAcquire(folder).map(lock -> new FolderClaim(folder, lock, storedEpoch(folder) + 1));
    }

    /** One that cannot be read can still be deleted. */
    private static long storedEpoch(Path folder) {
        try {
            return SandboxManifest.read(folder).epoch;
        } catch (IOException | Fault e) {
            return 0;
        }
    }

    @Override
    public boolean isOwnedByAnotherProcess(SandboxStore.Kind kind, SandboxAddress address) throws IOException {
        return FolderLock.isHeldByAnotherProcess(folders.apply(kind, address));
    }
}
