package dev.bulkhead.runtime.templates;

import dev.bulkhead.runtime.host.Resources;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;

/**
 * The keys by which apt checks Debian's archive while a root image is made: the host's, and those of Debian 13, which a
 * host from before that release lacks. The resource is the three trixie files of the package debian-archive-keyring.
 */
final class DebianKeyring {
    static final Path HOSTS = Path.of("/usr/share/keyrings/debian-archive-keyring.gpg");

    private DebianKeyring() {}

    /** A keyring is its keys one after another. apt reads it as a user of its own. */
    static Path write(Path hostKeys, Path folder) throws IOException {
        Path keyring =
                Files.write(folder.resolve("keys.gpg"), Resources.bytes(DebianKeyring.class, "debian-13-keys.gpg"));
        if (Files.exists(hostKeys)) {
            Files.write(keyring, Files.readAllBytes(hostKeys), StandardOpenOption.APPEND);
        }
        return Files.setPosixFilePermissions(keyring, PosixFilePermissions.fromString("rw-r--r--"));
    }
}
