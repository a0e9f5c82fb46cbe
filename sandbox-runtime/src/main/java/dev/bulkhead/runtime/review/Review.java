package dev.bulkhead.runtime.review;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.mounts.ReviewedProject;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One sandbox's changes to one host folder, or to some paths in it. */
public final class Review implements AutoCloseable {
    public final GuestPath at;
    public final ReviewFolder folder;
    private final ReviewedProject project;
    private final List<List<FileName>> selected = new ArrayList<>();
    private @Nullable ChangeSet changes;

    /** Takes over the project. Nothing is selected at first. */
    public Review(GuestPath at, ReviewFolder folder, ReviewedProject project) {
        this.at = at;
        this.folder = folder;
        this.project = project;
    }

    public Path host() {
        return project.path();
    }

    /** No names stand for the whole folder. */
    public void select(List<String> names) throws Errno {
        selected.add(FileName.split(String.join("/", names).getBytes(UTF_8)));
    }

    public boolean isSelected() {
        return !selected.isEmpty();
    }

    /** As they were when this was first called. */
    public ChangeSet changes() throws IOException {
        if (changes == null) {
            changes = ChangeScan.of(folder, project, selected);
        }
        return changes;
    }

    public List<FileDiff> diffs() throws IOException {
        if (changes().changes().isEmpty()) {
            return List.of();
        }
        try (Descriptor upper = Descriptor.of(folder.upper())) {
            return Renames.find(changes().changes(), project.folder(), upper);
        }
    }

    /** Returns whether the file is binary. Without {@code withBinary} such a file is only named. */
    public boolean writePatch(FileDiff diff, boolean withBinary, OutputStream out) throws IOException {
        try (Descriptor upper = Descriptor.of(folder.upper())) {
            return new PatchWriter(project.folder(), upper, withBinary, out).write(diff);
        }
    }

    /** Whether an apply was cut short. */
    public boolean isInterrupted() {
        return ApplyJournal.exists(folder);
    }

    /** Applies {@link #changes}, all or none. */
    public void apply(ReviewLayers layers) throws IOException {
        ApplyJournal journal = ApplyJournal.begin(folder, changes(), project.folder());
        try {
            List<String> left = new HostWriter(project, journal, journal.plan).run();
            if (!left.isEmpty()) {
                throw conflict(left, "Nothing was applied");
            }
        } catch (IOException | Fault e) {
            undo(journal);
            throw e instanceof Fault fault
                    ? fault
                    : new Fault(
                            Fault.Code.STORAGE_FAILED, "Nothing was applied in " + at + ": " + e.getMessage() + ".", e);
        }
        end(journal, layers);
    }

    /** Finishes an apply that was cut short, and returns its changes. */
    public List<Change> finish(ReviewLayers layers) throws IOException {
        ApplyJournal journal = ApplyJournal.find(folder).orElseThrow();
        HostWriter writer = new HostWriter(project, journal, journal.plan);
        List<String> conflicts = writer.conflicts();
        conflicts = conflicts.isEmpty() ? writer.run() : conflicts;
        if (!conflicts.isEmpty()) {
            throw conflict(conflicts, "The apply that was cut short can only be undone (--undo)");
        }
        end(journal, layers);
        List<Change> done = new ArrayList<>();
        for (ApplyJournal.Step step : journal.plan.steps()) {
            done.add(new Change(Change.routeOf(step.path()), step.from(), step.to(), false));
        }
        return done;
    }

    /** The journal ends first: once the sandbox has given up its copies, an undo would lose the changes. */
    private void end(ApplyJournal journal, ReviewLayers layers) throws IOException {
        journal.end();
        UpperCleanup.afterApply(layers, project.folder(), journal.plan);
    }

    /** Undoes an apply that was cut short. Returns the paths that were left, since they have changed again. */
    public List<String> undo() throws IOException {
        return undo(ApplyJournal.find(folder).orElseThrow());
    }

    private List<String> undo(ApplyJournal journal) throws IOException {
        List<String> left = new HostWriter(project, journal, journal.plan.reversed()).run();
        journal.end();
        return left;
    }

    public void discard(ReviewLayers layers) throws IOException {
        if (!folder.isUntouched()) {
            UpperCleanup.discard(layers, project.folder(), selected);
        }
    }

    /** {@code paths} are below this mount. */
    public Fault conflict(List<String> paths, String outcome) {
        return new Fault(
                Fault.Code.DENIED,
                outcome + ", because of a conflict. These have changed on the host since the sandbox changed them: "
                        + paths.stream()
                                .limit(20)
                                .map(path -> Printable.quoted(at + "/" + path))
                                .collect(Collectors.joining(", "))
                        + (paths.size() > 20 ? " and " + (paths.size() - 20) + " more" : "")
                        + ". Apply other paths by name, or discard these and make the changes again.");
    }

    @Override
    public void close() {
        project.close();
    }
}
