package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Where each mount's host path led when a server last held it. Without this, a folder that was swapped for a link would
 * pass for the operator's own link at the next start, and a client restarts its server all the time.
 */
final class MountHistory {
    private static final System.Logger LOG = System.getLogger(MountHistory.class.getName());
    private static final int FORMAT = 1;

    private final Path folder;

    MountHistory(Path stateFolder) {
        folder = stateFolder.resolve("mounts");
    }

    /** The end of a sentence that refuses the root, if it is reached through a link where it used to be itself. */
    Optional<String> obstacle(HostRoot root) {
        return last(root)
                .filter(before -> !before.equals(root.real()) && leadsTo(before, root.real()))
                .map(before -> "was " + before + " when it was last mounted, and a link has since been put there that"
                        + " leads to " + root.real() + ". If you made that link, mount its target by its own path, or"
                        + " remove " + file(root) + ".");
    }

    void remember(HostRoot root) {
        if (last(root).equals(Optional.of(root.real()))) {
            return;
        }
        try {
            Folders.createPrivate(folder);
            StoredJson.write(
                    file(root),
                    StoredJson.create(FORMAT)
                            .put("host", root.given().toString())
                            .put("real", root.real().toString()));
        } catch (IOException e) {
            // Another server may have written the same at the same moment.
            if (last(root).isEmpty()) {
                LOG.log(System.Logger.Level.WARNING, "Could not write " + file(root) + ": " + e.getMessage());
            }
        }
    }

    /** A record that is missing or damaged says nothing, and is written anew. */
    private Optional<Path> last(HostRoot root) {
        try {
            return Optional.of(Path.of(
                            StoredJson.read(file(root), FORMAT).path("real").asText()))
                    .filter(Path::isAbsolute);
        } catch (IOException | Fault | InvalidPathException e) {
            return Optional.empty();
        }
    }

    private static boolean leadsTo(Path path, Path target) {
        try {
            return path.toRealPath().equals(target);
        } catch (IOException e) {
            return false;
        }
    }

    private Path file(HostRoot root) {
        return folder.resolve(Hashes.of(root.given().toString().getBytes(UTF_8)) + ".json");
    }
}
