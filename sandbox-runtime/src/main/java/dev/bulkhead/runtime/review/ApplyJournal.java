package dev.bulkhead.runtime.review;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * An apply, written down whole before the host is touched: each path's two versions, with their content. So one that is
 * killed can be finished or undone, whatever the sandbox has done since.
 */
final class ApplyJournal {
    private static final int FORMAT = 1;
    private static final String FILE = "journal.json";

    /** {@code path} has one character for each byte. A version's content is in the file that has its hash for a name. */
    record Step(String path, Optional<FileVersion> from, Optional<FileVersion> to) {}

    /** The lists of folders have the inner ones first. */
    record Plan(List<Step> steps, List<String> removedFolders, List<String> addedFolders) {
        Plan reversed() {
            return new Plan(
                    steps.stream()
                            .map(step -> new Step(step.path(), step.to(), step.from()))
                            .toList(),
                    addedFolders,
                    removedFolders);
        }
    }

    final Plan plan;
    private final Path folder;

    private ApplyJournal(Path folder, Plan plan) {
        this.folder = folder;
        this.plan = plan;
    }

    static Optional<ApplyJournal> find(ReviewFolder review) throws IOException {
        Path file = review.journal().resolve(FILE);
        return Files.exists(file)
                ? Optional.of(new ApplyJournal(review.journal(), StoredJson.read(file, FORMAT, Plan.class)))
                : Optional.empty();
    }

    static boolean exists(ReviewFolder review) {
        return Files.exists(review.journal().resolve(FILE));
    }

    /** Fails, and leaves nothing, if a file is no longer the version in the set. */
    static ApplyJournal begin(ReviewFolder review, ChangeSet set, Descriptor host) throws IOException {
        Folders.delete(review.journal());
        Set<String> added = new TreeSet<>(Comparator.reverseOrder());
        List<Step> steps = new ArrayList<>();
        for (Change change : set.changes()) {
            steps.add(new Step(Change.key(change.route()), change.before(), change.after()));
            for (int depth = change.route().size() - 1; change.before().isEmpty() && depth > 0; depth--) {
                List<FileName> above = change.route().subList(0, depth);
                if (isFolder(host, above) || !added.add(Change.key(above))) {
                    break;
                }
            }
        }
        Plan plan =
                new Plan(steps, set.removedFolders().stream().map(Change::key).toList(), List.copyOf(added));
        ApplyJournal journal = new ApplyJournal(Folders.createPrivate(review.journal()), plan);
        try (Descriptor upper = Descriptor.of(review.upper())) {
            for (Change change : set.changes()) {
                journal.keep(change.before(), host, change.route());
                journal.keep(change.after(), upper, change.route());
            }
            StoredJson.write(review.journal().resolve(FILE), FORMAT, plan);
            return journal;
        } catch (IOException | RuntimeException e) {
            journal.end();
            throw e;
        }
    }

    private static boolean isFolder(Descriptor host, List<FileName> route) {
        try (Descriptor found = host.below(route)) {
            return found.stat().isFolder();
        } catch (Errno e) {
            return false;
        }
    }

    private void keep(Optional<FileVersion> version, Descriptor root, List<FileName> route) throws IOException {
        if (version.isPresent()) {
            try (OutputStream out =
                    Files.newOutputStream(folder.resolve(version.get().hash()))) {
                version.get().copyFrom(root, route, out);
            }
        }
    }

    Path contentOf(FileVersion version) throws IOException {
        if (!version.hash().matches("[0-9a-f]{64}")
                || !Hashes.of(folder.resolve(version.hash())).equals(version.hash())) {
            throw new IOException("the journal in " + folder + " is damaged");
        }
        return folder.resolve(version.hash());
    }

    void end() throws IOException {
        Files.deleteIfExists(folder.resolve(FILE));
        Folders.delete(folder);
    }
}
