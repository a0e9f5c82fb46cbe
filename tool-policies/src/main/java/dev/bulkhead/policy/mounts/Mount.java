package dev.bulkhead.policy.mounts;

import dev.bulkhead.policy.values.FileNames;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.HostPaths;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A host folder or file that a tool sees at {@code at}. Nothing here looks at the host's files.
 *
 * @param reviewed whether the tool sees the sandbox's changes over the folder, and makes its own there and not on the host
 */
public record Mount(
        Path host, GuestPath at, Access access, boolean reviewed, List<HideGlob> hide, Set<Protection> unprotected) {
    private static final String REVIEW = "review";

    private static final Set<String> RESERVED_FOLDERS = Set.of("/", "/usr", "/etc", "/var", "/opt", "/home", "/run");
    private static final List<GuestPath> RESERVED_TREES = Stream.of(
                    "/proc", "/sys", "/dev", "/run/bulkhead", "/bin", "/sbin", "/lib", "/lib64")
            .map(GuestPath::parse)
            .toList();

    public Mount {
        if (access == Access.NONE) {
            throw new IllegalArgumentException("a mount is read-only, read-write or review. For no access, remove it");
        }
        if (RESERVED_FOLDERS.contains(at.toString()) || RESERVED_TREES.stream().anyMatch(at::startsWith)) {
            throw new IllegalArgumentException("cannot mount at " + at
                    + ": the guest's own system needs it. Choose a place such as /src or /workspace/data");
        }
        hide = List.copyOf(hide);
        unprotected = Set.copyOf(unprotected);
    }

    /** A mount that hides nothing and keeps every protection. */
    public static Mount of(Path host, GuestPath at, Access access) {
        return new Mount(host, at, access, false, List.of(), Set.of());
    }

    /** Its access as a policy writes it. */
    public String accessId() {
        return reviewed && access.canWrite() ? REVIEW : access.id();
    }

    /** As {@link #parseFlag} reads it. */
    public String toFlag() {
        return host + ":" + at + ":" + (reviewed ? REVIEW : access.canWrite() ? "rw" : "ro");
    }

    /**
     * Reads {@code HOST:GUEST[:ro|rw|review]}. HOST may hold colons, and starts at the current folder.
     *
     * @throws IllegalArgumentException with the cause and the right form
     */
    public static Mount parseFlag(String flag) {
        boolean reviewed = flag.endsWith(":" + REVIEW);
        boolean writable = reviewed || flag.endsWith(":rw");
        String paths = writable || flag.endsWith(":ro") ? flag.substring(0, flag.lastIndexOf(':')) : flag;
        int colon = paths.lastIndexOf(':');
        if (colon <= 0 || !paths.startsWith("/", colon + 1)) {
            throw new IllegalArgumentException("'" + flag
                    + "' is not HOST:GUEST[:ro|rw|review] with an absolute GUEST path. For example: ./data:/data:ro");
        }
        return new Mount(
                HostPaths.resolve(paths.substring(0, colon), Path.of("")),
                GuestPath.parse(paths.substring(colon + 1)),
                writable ? Access.READ_WRITE : Access.READ_ONLY,
                reviewed,
                List.of(),
                Set.of());
    }

    /** Whether both put the same files at the same place. */
    public boolean showsSameAs(Mount other) {
        return host.equals(other.host) && at.equals(other.at);
    }

    /** This mount, with more hidden. */
    public Mount hiding(List<HideGlob> more) {
        return new Mount(
                host,
                at,
                access,
                reviewed,
                Stream.concat(hide.stream(), more.stream()).distinct().toList(),
                unprotected);
    }

    /** The pattern that hides this path or a folder above it. */
    public Optional<String> hiddenBy(List<String> namesBelowMount) {
        if (hide.isEmpty()) {
            return Optional.empty();
        }
        List<String> caseless = new ArrayList<>(namesBelowMount.size());
        List<String> trimmed = new ArrayList<>(namesBelowMount.size());
        for (String name : namesBelowMount) {
            caseless.add(FileNames.foldCase(name));
            trimmed.add(FileNames.fold(name));
        }
        boolean twoReadings = !caseless.equals(trimmed);
        for (HideGlob glob : hide) {
            if (glob.hides(caseless) || (twoReadings && glob.hides(trimmed))) {
                return Optional.of(glob.toString());
            }
        }
        return Optional.empty();
    }

    /** This mount, with all that another of the same folder hides or protects. */
    public Mount asStrictAs(Mount other) {
        Set<Protection> lifted =
                unprotected.stream().filter(other.unprotected::contains).collect(Collectors.toSet());
        return new Mount(host, at, access, reviewed, hide, lifted).hiding(other.hide);
    }

    public Mount atMost(Access ceiling) {
        return new Mount(host, at, access.atMost(ceiling), reviewed, hide, unprotected);
    }
}
