package dev.bulkhead.runtime.audit;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** What a VM has written and deleted in its sandbox's own folders since that was last recorded. */
final class VolumeChanges {
    static final int MOST_PATHS = 100;

    private static final class Tally {
        final Set<String> paths = new LinkedHashSet<>();
        long count;
        boolean complete = true;

        void add(String path) {
            count++;
            if (paths.size() < MOST_PATHS) {
                paths.add(path);
            } else {
                complete &= paths.contains(path);
            }
        }
    }

    private final AuditEvent about;
    private final Tally written = new Tally();
    private final Tally deleted = new Tally();

    /** {@code about} says whose they are. */
    VolumeChanges(AuditEvent about) {
        this.about = about;
    }

    void add(String path, boolean isDeleted) {
        (isDeleted ? deleted : written).add(path);
    }

    AuditEvent summary() {
        return about.with("writes", written.count)
                .with("deletes", deleted.count)
                .with("complete", written.complete && deleted.complete)
                .with("written", List.copyOf(written.paths))
                .with("deleted", List.copyOf(deleted.paths));
    }
}
