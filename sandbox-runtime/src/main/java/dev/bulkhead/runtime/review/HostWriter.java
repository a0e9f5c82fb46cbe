package dev.bulkhead.runtime.review;

import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.mounts.ReviewedProject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Carries out a journal's plan in the host's folder. It follows no link, and can be run again after a kill. */
final class HostWriter {
    private static final boolean ROOT = Programs.runningAsRoot();

    /** Always the same, so that a second run removes what the first left. */
    private static final String DRAFT = ".bulkhead-apply-draft";

    private final ReviewedProject project;
    private final ApplyJournal journal;
    private final ApplyJournal.Plan plan;

    HostWriter(ReviewedProject project, ApplyJournal journal, ApplyJournal.Plan plan) {
        this.project = project;
        this.journal = journal;
        this.plan = plan;
    }

    /** The paths at which the host has neither version, or that may no longer be changed. */
    List<String> conflicts() throws IOException {
        List<String> conflicts = new ArrayList<>();
        for (ApplyJournal.Step step : plan.steps()) {
            List<FileName> route = Change.routeOf(step.path());
            Optional<FileVersion> now;
            try (Descriptor folder = project.folder().below(parent(route))) {
                now = FileVersion.of(folder, last(route));
            } catch (Errno e) {
                requireMissing(e);
                now = Optional.empty();
            }
            if (!now.equals(step.to())
                    && (!now.equals(step.from()) || project.obstacle(route).isPresent())) {
                conflicts.add(Change.text(route));
            }
        }
        return conflicts;
    }

    /** Returns the paths that were left alone, since the host has neither version there. */
    List<String> run() throws IOException {
        List<String> left = new ArrayList<>();
        for (ApplyJournal.Step step : plan.steps()) {
            if (step.to().isEmpty()) {
                take(step, left);
            }
        }
        for (String folder : plan.removedFolders()) {
            removeIfEmpty(Change.routeOf(folder));
        }
        for (ApplyJournal.Step step : plan.steps()) {
            if (step.to().isPresent()) {
                take(step, left);
            }
        }
        return left;
    }

    private void take(ApplyJournal.Step step, List<String> left) throws IOException {
        List<FileName> route = Change.routeOf(step.path());
        try (Descriptor folder =
                step.to().isEmpty() ? project.folder().below(parent(route)) : makeFolders(parent(route))) {
            if (project.obstacle(route).isPresent() || !replace(folder, last(route), step)) {
                left.add(Change.text(route));
            }
        } catch (Errno e) {
            if (!isMissing(e)) {
                throw new IOException(
                        Printable.quoted(Change.text(route)) + " cannot be changed: " + e.getMessage(), e);
            }
            if (step.to().isPresent()) {
                left.add(Change.text(route));
            }
        }
    }

    private boolean replace(Descriptor folder, FileName name, ApplyJournal.Step step) throws IOException {
        FileName draft = FileName.of(DRAFT);
        removeDraft(folder, draft);
        Optional<Stat> old = folder.find(name);
        Optional<FileVersion> now = FileVersion.of(folder, name);
        if (now.equals(step.to())) {
            return true;
        }
        if (!now.equals(step.from()) || old.filter(Stat::isFolder).isPresent()) {
            return false;
        }
        if (step.to().isEmpty()) {
            folder.remove(name, false);
            return true;
        }
        try {
            write(folder, draft, step.to().get(), name);
            // Writing took time, and an editor may have saved meanwhile.
            if (!folder.find(name).map(Stat::changed).equals(old.map(Stat::changed))) {
                return false;
            }
            folder.rename(draft, folder, name, old.isPresent());
            return true;
        } finally {
            removeDraft(folder, draft);
        }
    }

    private static void removeDraft(Descriptor folder, FileName draft) throws Errno {
        if (folder.find(draft).isPresent()) {
            folder.remove(draft, false);
        }
    }

    /** The draft gets the owner and extended attributes of the file that it is to replace, or else its folder's owner. */
    private void write(Descriptor folder, FileName draft, FileVersion version, FileName name) throws IOException {
        Path content = journal.contentOf(version);
        if (version.isLink()) {
            folder.makeLink(draft, Files.readAllBytes(content));
        }
        try (Descriptor made = version.isLink() ? folder.child(draft) : folder.create(draft, Descriptor.WRITE, 0600);
                Descriptor model =
                        folder.find(name).filter(Stat::isFile).isPresent() ? folder.child(name) : folder.duplicate()) {
            giveOwnerOf(model, made);
            if (!version.isLink()) {
                try (Descriptor place = Descriptor.of(content);
                        Descriptor from = place.open(Descriptor.READ)) {
                    SparseFiles.copy(from, made);
                }
                if (model.stat().isFile()) {
                    made.copyAttributesFrom(model);
                }
                made.setMode(version.mode() & 0777);
            }
        }
    }

    private static void giveOwnerOf(Descriptor model, Descriptor made) throws Errno {
        if (ROOT) {
            Stat stat = model.stat();
            made.setOwner(stat.user(), stat.group());
        }
    }

    private Descriptor makeFolders(List<FileName> route) throws Errno {
        Descriptor at = project.folder().duplicate();
        for (FileName name : route) {
            try (Descriptor above = at) {
                boolean missing = above.find(name).isEmpty();
                if (missing) {
                    above.makeFolder(name, 0777);
                }
                try (Descriptor folder = above.folder(name)) {
                    if (missing) {
                        giveOwnerOf(above, folder);
                    }
                    at = folder.duplicate();
                }
            }
        }
        return at;
    }

    private void removeIfEmpty(List<FileName> route) throws Errno {
        try (Descriptor above = project.folder().below(parent(route))) {
            above.remove(last(route), true);
        } catch (Errno e) {
            if (e.number() != Errno.ENOTEMPTY) {
                requireMissing(e);
            }
        }
    }

    private static boolean isMissing(Errno e) {
        return e.number() == Errno.ENOENT || e.number() == Errno.ENOTDIR;
    }

    private static void requireMissing(Errno e) throws Errno {
        if (!isMissing(e)) {
            throw e;
        }
    }

    static List<FileName> parent(List<FileName> route) {
        return route.subList(0, route.size() - 1);
    }

    static FileName last(List<FileName> route) {
        return route.get(route.size() - 1);
    }
}
