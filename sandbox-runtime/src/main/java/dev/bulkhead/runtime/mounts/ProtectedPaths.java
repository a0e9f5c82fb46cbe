package dev.bulkhead.runtime.mounts;

import dev.bulkhead.policy.values.FileNames;
import dev.bulkhead.runtime.host.Descriptor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/**
 * Places on the host that no mount may change or show. Each is kept with every link on the way to it,
 * since changing one of those would change where its path leads. Names are compared folded.
 */
final class ProtectedPaths {
    private static final int MAX_LINKS = 40;

    enum Kind {
        /** Its content can change, but it cannot be moved or replaced. */
        PINNED,
        READ_ONLY,
        HIDDEN
    }

    private record Entry(List<String> names, Kind kind, String reason) {}

    private final List<Entry> entries = new ArrayList<>();

    private final HostRoot root;
    private final Path top;

    /** {@code top} is what a VM has of the root, and must stay open while paths are added. */
    ProtectedPaths(HostRoot root, Descriptor top) {
        this.root = root;
        this.top = top.path();
    }

    /** The way to a path. One in the mount is reached through what is held, whatever has taken the mount's name. */
    Path reach(Path path) {
        return path.startsWith(root.real()) ? top.resolve(root.real().relativize(path)) : path;
    }

    static List<String> folded(Path path) {
        List<String> names = new ArrayList<>();
        path.forEach(name -> names.add(FileNames.fold(name.toString())));
        return names;
    }

    /** Follows the path as the kernel would. It need not exist. */
    void add(Path path, Kind kind, String reason) throws IOException {
        follow(path, kind, reason);
        if (path.startsWith(root.given()) && !root.given().equals(root.real())) {
            follow(root.real().resolve(root.given().relativize(path)), kind, reason);
        }
    }

    private void follow(Path path, Kind kind, String reason) throws IOException {
        Deque<Path> ahead = new ArrayDeque<>();
        path.toAbsolutePath().forEach(ahead::add);
        Path at = Path.of("/");
        for (int links = 0; !ahead.isEmpty() && links <= MAX_LINKS; ) {
            Path name = ahead.pop();
            if (name.toString().equals("..")) {
                entries.add(new Entry(folded(at), Kind.PINNED, reason));
            }
            Path next = at.resolve(name).normalize();
            if (!root.real().startsWith(next) && Files.isSymbolicLink(reach(next))) {
                links++;
                entries.add(new Entry(folded(next), Kind.PINNED, reason));
                Path target = Files.readSymbolicLink(reach(next));
                for (int i = target.getNameCount() - 1; i >= 0; i--) {
                    ahead.push(target.getName(i));
                }
                at = target.isAbsolute() ? Path.of("/") : at;
            } else {
                at = next;
            }
        }
        entries.add(new Entry(folded(at), kind, reason));
    }

    /** Why the path is, or lies in, a place of this kind. */
    Optional<String> covering(List<String> path, Kind kind) {
        for (Entry entry : entries) {
            if (entry.kind() == kind && startsWith(path, entry.names())) {
                return Optional.of(entry.reason());
            }
        }
        return Optional.empty();
    }

    /** Why the path is, or leads to, a place of any kind. */
    Optional<String> leadingTo(List<String> path) {
        return entries.stream()
                .filter(entry -> startsWith(entry.names(), path))
                .map(Entry::reason)
                .findFirst();
    }

    private static boolean startsWith(List<String> path, List<String> prefix) {
        return path.size() >= prefix.size() && path.subList(0, prefix.size()).equals(prefix);
    }
}
