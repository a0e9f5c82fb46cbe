package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.policy.values.FileNames;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The host's folder of a reviewed mount, and what may be seen and changed in it. */
public final class ReviewedProject implements AutoCloseable {
    private final Path path;
    private final Descriptor folder;
    private final Optional<MountGuard> guard;
    private @Nullable NavigableSet<String> tracked;

    ReviewedProject(Path path, Descriptor folder, Optional<MountGuard> guard) {
        this.path = path;
        this.folder = folder;
        this.guard = guard;
    }

    /** With no rules, and so only for finding out whether anything differs. */
    public static ReviewedProject unguarded(Path path) throws Errno {
        return new ReviewedProject(path, Descriptor.of(path), Optional.empty());
    }

    public static boolean isGitFolder(FileName name) {
        return FileNames.fold(name.toString()).equals(GitFolders.DOT_GIT);
    }

    public Path path() {
        return path;
    }

    public Descriptor folder() {
        return folder;
    }

    public boolean hides(List<FileName> route) {
        return guard.isPresent() && guard.get().hides(MountGuard.names(route));
    }

    /** Why no file or link may be made, changed or removed there, as a sentence. */
    public Optional<String> obstacle(List<FileName> route) throws IOException {
        try {
            if (guard.isPresent()) {
                guard.get().requireVisibleAndWritable(route);
                guard.get().requireLoose(route);
            }
            return Optional.empty();
        } catch (FileRefusal refusal) {
            return Optional.of(String.valueOf(refusal.getMessage()));
        }
    }

    /** Whether the host's git index has this file, or any in this folder. */
    public boolean tracks(List<FileName> route) {
        if (tracked == null) {
            tracked = GitIndex.entriesIn(folder).stream()
                    .map(entry -> new String(entry.path(), ISO_8859_1) + "/")
                    .collect(Collectors.toCollection(TreeSet::new));
        }
        String prefix = new String(FileName.join(route), ISO_8859_1) + "/";
        String next = tracked.ceiling(prefix);
        return next != null && next.startsWith(prefix);
    }

    @Override
    public void close() {
        folder.close();
    }
}
