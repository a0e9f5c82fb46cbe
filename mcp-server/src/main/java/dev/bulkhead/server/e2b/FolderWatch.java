package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Stat;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Tells what has changed in a folder by comparing one listing with the last. So it needs nothing in the guest, sees the
 * changes of every tool and of the host, and goes on after a pause.
 */
final class FolderWatch {
    record Change(String name, String type) {}

    final GuestPath folder;
    final int depth;
    private Map<String, GuestFiles.Details> known;

    FolderWatch(GuestPath folder, int depth, List<GuestFiles.Details> entries) {
        this.folder = folder;
        this.depth = depth;
        known = byPath(entries);
    }

    /** A file that is being written under another name is not shown until it has its own. */
    private static Map<String, GuestFiles.Details> byPath(List<GuestFiles.Details> entries) {
        Map<String, GuestFiles.Details> all = new LinkedHashMap<>();
        entries.stream()
                .filter(entry -> !entry.path().contains(GuestFiles.DRAFT_PREFIX))
                .forEach(entry -> all.put(entry.path(), entry));
        return all;
    }

    /** An entry that has gone counts as renamed if a new one has its mode, size and time. */
    List<Change> changesTo(List<GuestFiles.Details> entries) {
        Map<String, GuestFiles.Details> now = byPath(entries);
        Set<List<Number>> arrived = likenesses(now, known);
        Set<List<Number>> left = likenesses(known, now);
        List<Change> changes = new ArrayList<>();
        known.forEach((path, old) -> {
            if (!isStill(old, now.get(path))) {
                changes.add(change(path, arrived.contains(likeness(old)) ? "RENAME" : "REMOVE"));
            }
        });
        now.forEach((path, entry) -> {
            GuestFiles.Details old = known.get(path);
            boolean isFile = (entry.mode() & EntryJson.KIND) == Stat.FILE;
            if (old == null || !isStill(old, entry)) {
                changes.add(change(path, "CREATE"));
                if (isFile && entry.size() > 0 && !left.contains(likeness(entry))) {
                    changes.add(change(path, "WRITE"));
                }
                return;
            }
            if (isFile && (old.size() != entry.size() || old.modifiedNanos() != entry.modifiedNanos())) {
                changes.add(change(path, "WRITE"));
            }
            if (old.mode() != entry.mode()) {
                changes.add(change(path, "CHMOD"));
            }
        });
        known = now;
        return changes;
    }

    private static boolean isStill(GuestFiles.Details one, GuestFiles.@Nullable Details other) {
        return other != null && (one.mode() & EntryJson.KIND) == (other.mode() & EntryJson.KIND);
    }

    private static Set<List<Number>> likenesses(
            Map<String, GuestFiles.Details> of, Map<String, GuestFiles.Details> notIn) {
        return of.values().stream()
                .filter(entry -> !isStill(entry, notIn.get(entry.path())))
                .map(FolderWatch::likeness)
                .collect(Collectors.toSet());
    }

    private static List<Number> likeness(GuestFiles.Details entry) {
        return List.of(entry.mode(), entry.size(), entry.modifiedNanos());
    }

    private static Change change(String path, String kind) {
        return new Change(path, "EVENT_TYPE_" + kind);
    }
}
