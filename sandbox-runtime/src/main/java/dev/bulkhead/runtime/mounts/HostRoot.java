package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The host folder or file of a mount, held by descriptor. The operator's links are followed once, when it is opened.
 * After that no link is, since whoever can write to the folder above, another server's sandbox perhaps, can make one.
 */
final class HostRoot implements AutoCloseable {
    private final Path given;
    private final Path real;
    private final int type;
    private final Instant since = Instant.now();
    private final Set<Integer> gitFoldersAbove;
    private @Nullable Descriptor held;

    private HostRoot(Path given, Path real, Descriptor held, int type, Set<Integer> gitFoldersAbove) {
        this.given = given;
        this.real = real;
        this.held = held;
        this.type = type;
        this.gitFoldersAbove = gitFoldersAbove;
    }

    static HostRoot open(Path given) throws IOException {
        Path real = given.toRealPath();
        Set<Integer> gitFolders = new HashSet<>();
        Descriptor at = Descriptor.of(Path.of("/"));
        for (int depth = 0; depth < real.getNameCount(); depth++) {
            try (Descriptor folder = at) {
                if (GitFolders.looksLikeOne(TreePath.of(folder))) {
                    gitFolders.add(depth);
                }
                at = folder.child(FileName.of(real.getName(depth).toString()));
            }
        }
        try (Descriptor found = at) {
            int type = found.stat().type();
            if (type == Stat.LINK) {
                throw new Errno(Errno.ELOOP);
            }
            return new HostRoot(given, real, found.duplicate(), type, gitFolders);
        }
    }

    /** The path as the policy has it. */
    Path given() {
        return given;
    }

    /** Where that led when this was opened. */
    Path real() {
        return real;
    }

    int type() {
        return type;
    }

    /** Whether the first {@code depth} names of the real path led to a git folder. */
    boolean liesInGitFolderAt(int depth) {
        return gitFoldersAbove.contains(depth);
    }

    /** What is held, for the caller to close. */
    synchronized Descriptor descriptor() throws Errno {
        if (held == null) {
            throw new Errno(Errno.ESTALE);
        }
        return held.duplicate();
    }

    /**
     * Moves on to what has replaced it, as when an editor saves a file or the owner clones a project again. If the path
     * leads to something that cannot be taken, this keeps what it has, and returns the end of a sentence that says why.
     */
    synchronized Optional<String> renew() {
        if (held == null) {
            return Optional.empty();
        }
        try (Descriptor top = Descriptor.of(Path.of("/"));
                Descriptor found = top.below(FileName.split(real.toString().getBytes(UTF_8)))) {
            Stat stat = found.stat();
            if (!stat.identity().equals(held.stat().identity())) {
                Optional<String> obstacle = obstacle(found, stat);
                if (obstacle.isPresent()) {
                    return obstacle;
                }
                Descriptor old = held;
                held = found.duplicate();
                old.close();
            }
            return given.equals(real) || given.toRealPath().equals(real)
                    ? Optional.empty()
                    : Optional.of("is a link that leads elsewhere than it did. Restart the server to follow it.");
        } catch (IOException e) {
            return Optional.of(
                    e instanceof Errno errno && errno.number() == Errno.ENOTDIR
                            ? "lies in a folder that has been replaced by a link or a file, which is not followed. Put the folder back."
                            : "does not exist or cannot be reached. Create it, or correct the mount.");
        }
    }

    private Optional<String> obstacle(Descriptor found, Stat stat) throws Errno {
        if (stat.type() == Stat.LINK) {
            return Optional.of("has been replaced by a link, which is not followed. Put it back, or mount the link's"
                    + " target by its own path.");
        }
        if (stat.type() != type) {
            return Optional.of("has been replaced by another kind of file. Put it back, or restart the server.");
        }
        // Moving a neighbour into its place must not hand the guest that neighbour.
        return stat.isFolder() && found.born().filter(since::isAfter).isPresent()
                ? Optional.of(
                        "has been replaced by a folder that was elsewhere when the policy was loaded. Put it back,"
                                + " or restart the server to mount that folder.")
                : Optional.empty();
    }

    @Override
    public synchronized void close() {
        if (held != null) {
            held.close();
            held = null;
        }
    }
}
