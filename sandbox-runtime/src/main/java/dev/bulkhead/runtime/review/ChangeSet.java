package dev.bulkhead.runtime.review;

import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.tree.TreeSize;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a sandbox has changed in one reviewed mount. Only {@code changes} are ever applied.
 *
 * @param removedFolders the host's folders that the sandbox no longer has, inner ones first
 * @param ignored what the sandbox has in each file or folder that git would ignore, by its path
 * @param withheld a sentence for each change that may not be shown or applied
 * @param gitFolders the paths of those in which the sandbox has more than a refreshed index
 */
public record ChangeSet(
        List<Change> changes,
        List<List<FileName>> removedFolders,
        Map<String, TreeSize> ignored,
        List<String> withheld,
        List<String> gitFolders) {

    /** The same for two sets only if applying them does the same. */
    public String id() {
        List<String> parts = new ArrayList<>();
        for (Change change : changes) {
            parts.addAll(List.of(Change.key(change.route()), describe(change.before()), describe(change.after())));
        }
        return Hashes.name(parts);
    }

    private static String describe(Optional<FileVersion> version) {
        return version.map(found -> found.mode() + " " + found.hash()).orElse("");
    }

    public List<Change> conflicts() {
        return changes.stream().filter(Change::conflict).toList();
    }

    /** Whether the sandbox holds work that is nowhere else. What git ignores can be built again. */
    public boolean holdsWork() {
        return !changes.isEmpty() || !withheld.isEmpty() || !gitFolders.isEmpty();
    }
}
