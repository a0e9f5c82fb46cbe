package dev.bulkhead.runtime.backend.process;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Optional;
import java.util.Set;

/**
 * The host's /dev/fuse. udev opens it to all users, but on a host without udev it is root's alone.
 *
 * @param usable whether the server's own user may open it
 */
record FuseDevice(boolean exists, boolean usable, boolean openToAll) {
    static final Path PATH = Path.of("/dev/fuse");

    static FuseDevice ofHost() throws IOException {
        if (!Files.exists(PATH)) {
            return new FuseDevice(false, false, false);
        }
        return new FuseDevice(
                true,
                Files.isReadable(PATH) && Files.isWritable(PATH),
                Files.getPosixFilePermissions(PATH)
                        .containsAll(Set.of(PosixFilePermission.OTHERS_READ, PosixFilePermission.OTHERS_WRITE)));
    }

    /** Why the server cannot use it, with the mend. */
    Optional<String> obstacle(boolean root) {
        if (usable) {
            return Optional.empty();
        }
        if (!exists) {
            return Optional.of("/dev/fuse is missing. Run `"
                    + (root ? "modprobe fuse" : "sudo sh -c 'modprobe fuse && chmod 666 /dev/fuse'")
                    + "`, or start the container with `--device /dev/fuse`");
        }
        return Optional.of(
                root || openToAll
                        ? "the server's container or service may not open /dev/fuse. Start the container with"
                                + " `--device /dev/fuse`, or give the unit `DeviceAllow=/dev/fuse rw`"
                        : "this user may not open /dev/fuse. Run `sudo chmod 666 /dev/fuse`");
    }
}
