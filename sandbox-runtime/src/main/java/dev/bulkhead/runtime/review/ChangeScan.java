package dev.bulkhead.runtime.review;

import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.mounts.ReviewedProject;
import dev.bulkhead.runtime.tree.TreeSize;
import dev.bulkhead.runtime.tree.Whiteouts;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares a review's upper layer with the host. It looks only where the sandbox has changed something. */
final class ChangeScan {
    private static final int MAX_CHANGES = 100_000;
    private static final int MAX_REMARKS = 1000;
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    /**
     * One folder.
     *
     * @param upper null if the sandbox has removed the folder
     * @param host null if the host has no such folder
     * @param ignoredAs the ignored folder that this is or lies in, if any
     */
    private record Level(
            List<FileName> route,
            @Nullable Descriptor upper,
            @Nullable Descriptor host,
            IgnoreRules rules,
            Optional<String> ignoredAs) {}

    private final ReviewedProject project;
    private final List<List<FileName>> selected;
    private final Map<String, String> originals;
    private final long deadline = System.nanoTime() + PATIENCE.toNanos();
    private final ChangeSet found =
            new ChangeSet(new ArrayList<>(), new ArrayList<>(), new TreeMap<>(), new ArrayList<>(), new ArrayList<>());

    private ChangeScan(ReviewedProject project, List<List<FileName>> selected, Map<String, String> originals) {
        this.project = project;
        this.selected = selected;
        this.originals = originals;
    }

    /** An empty route in {@code selected} stands for everything. An ignored path that is selected by name is listed. */
    static ChangeSet of(ReviewFolder review, ReviewedProject project, List<List<FileName>> selected)
            throws IOException {
        ChangeScan scan = new ChangeScan(project, selected, review.originals().read());
        if (Files.isDirectory(review.upper())) {
            try (Descriptor upper = Descriptor.of(review.upper())) {
                IgnoreRules rules = IgnoreRules.outermost(project.folder()).within(List.of(), upper, project.folder());
                scan.compareFolder(new Level(List.of(), upper, project.folder(), rules, Optional.empty()));
            }
        }
        return scan.found;
    }

    /** Returns whether applying what was found takes away all that the host has in it. */
    private boolean compareFolder(Level level) throws IOException {
        Descriptor listed = Objects.requireNonNull(level.upper() != null ? level.upper() : level.host());
        boolean emptied = true;
        for (FileName name : listed.list(Integer.MAX_VALUE).stream()
                .map(Descriptor.Entry::name)
                .sorted()
                .toList()) {
            List<FileName> route = Change.below(level.route(), name);
            requireWithinLimits(route);
            try {
                emptied &= selected.stream()
                                .anyMatch(path -> Change.startsWith(route, path) || Change.startsWith(path, route))
                        && compareEntry(level, name, route);
            } catch (Errno | AccessDeniedException e) {
                withhold(
                        Printable.quoted(Change.text(route)) + " cannot be read, or has just changed. Check its mode.");
                emptied = false;
            }
        }
        return emptied;
    }

    private void requireWithinLimits(List<FileName> route) {
        if (found.changes().size() > MAX_CHANGES || System.nanoTime() - deadline > 0 || route.size() > 256) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "A review takes at most " + MAX_CHANGES + " changes, 256 levels of folders and "
                            + PATIENCE.toMinutes() + " minutes. Name a path, or add build output to .gitignore.");
        }
    }

    private boolean compareEntry(Level level, FileName name, List<FileName> route) throws IOException {
        Descriptor upper = level.upper();
        Descriptor host = level.host();
        Stat own = upper == null ? null : upper.find(name).orElse(null);
        if (upper != null && own != null && Whiteouts.is(upper, name, own)) {
            own = null;
        }
        Stat theirs = host == null ? null : host.find(name).orElse(null);
        if (own == null && theirs == null) {
            return true;
        }
        if (project.hides(route)) {
            if (own != null) {
                withhold(project.obstacle(route).orElseThrow());
            }
            return false;
        }
        boolean ownFolder = own != null && own.isFolder();
        boolean theirFolder = theirs != null && theirs.isFolder();
        try (Descriptor inside = upper != null && ownFolder ? upper.folder(name) : null;
                Descriptor under = host != null && theirFolder ? host.folder(name) : null) {
            if (ReviewedProject.isGitFolder(name)) {
                if (inside == null || UpperCleanup.holdsHistory(inside)) {
                    remark(found.gitFolders(), Change.text(route));
                }
                return false;
            }
            Optional<String> ignoredAs = ignoredAs(level, route, own == null ? theirFolder : ownFolder);
            if (ignoredAs.isPresent() && (theirs == null || !project.tracks(route))) {
                TreeSize size =
                        inside != null ? TreeSize.ofUpper(inside) : new TreeSize(own == null ? 0 : own.size(), 1);
                found.ignored()
                        .merge(found.ignored().size() < MAX_REMARKS ? ignoredAs.get() : "...", size, TreeSize::plus);
                return false;
            }
            boolean emptied = true;
            if (!ownFolder && !theirFolder) {
                return compareFile(level, name, route, own != null, false);
            }
            if (theirs != null && !theirFolder) {
                emptied = compareFile(level, name, route, false, false);
            }
            IgnoreRules rules = level.rules().within(route, inside, under);
            emptied &= compareFolder(new Level(route, inside, under, rules, ignoredAs));
            if (!ownFolder && emptied) {
                found.removedFolders().add(route);
            }
            return (own == null || ownFolder) ? emptied : compareFile(level, name, route, true, !emptied);
        }
    }

    private Optional<String> ignoredAs(Level level, List<FileName> route, boolean folder) {
        if (selected.stream().anyMatch(path -> Change.startsWith(path, route))) {
            return Optional.empty();
        }
        return level.ignoredAs()
                .or(() -> level.rules().ignores(route, folder)
                        ? Optional.of(Change.text(route) + (folder ? "/" : ""))
                        : Optional.empty());
    }

    /** {@code blocked} says that the host has a folder there, which cannot be emptied. */
    private boolean compareFile(Level level, FileName name, List<FileName> route, boolean exists, boolean blocked)
            throws IOException {
        Descriptor host = level.host();
        Optional<FileVersion> after =
                exists ? FileVersion.of(Objects.requireNonNull(level.upper()), name) : Optional.empty();
        Optional<FileVersion> before = host == null ? Optional.empty() : FileVersion.of(host, name);
        String original = originals.get(Change.key(route));
        // The sandbox may have opened the file for writing, and left it as it was.
        if (before.equals(after)
                || after.map(Originals::fingerprint)
                        .filter(same -> same.equals(original))
                        .isPresent()) {
            return false;
        }
        Optional<String> obstacle = project.obstacle(route);
        if (obstacle.isPresent()
                || Stream.concat(before.stream(), after.stream()).anyMatch(FileVersion::isSpecial)) {
            withhold(obstacle.orElse(Printable.quoted(Change.text(route)) + " is neither a file nor a link."));
            return false;
        }
        boolean untouched = (original == null || before.isEmpty())
                ? original == null && before.isEmpty()
                : Originals.matches(original, Objects.requireNonNull(host), name, before.get());
        found.changes().add(new Change(route, before, after, blocked || !untouched));
        return true;
    }

    private void withhold(String sentence) {
        remark(found.withheld(), sentence);
    }

    private static void remark(List<String> remarks, String text) {
        if (remarks.size() < MAX_REMARKS) {
            remarks.add(text);
        }
    }
}
