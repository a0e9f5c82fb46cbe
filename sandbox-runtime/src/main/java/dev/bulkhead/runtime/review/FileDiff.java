package dev.bulkhead.runtime.review;

import dev.bulkhead.runtime.host.FileName;
import java.util.List;
import java.util.Optional;

/**
 * One change as it is shown. A removal and an addition may be shown as one file that was renamed.
 *
 * @param from the same as {@code to} unless it was
 */
public record FileDiff(
        List<FileName> from,
        List<FileName> to,
        Optional<FileVersion> before,
        Optional<FileVersion> after,
        boolean conflict) {
    public enum Kind {
        ADDED,
        CHANGED,
        REMOVED,
        RENAMED
    }

    static FileDiff renamed(Change removal, Change addition) {
        return new FileDiff(
                removal.route(),
                addition.route(),
                removal.before(),
                addition.after(),
                removal.conflict() || addition.conflict());
    }

    public Kind kind() {
        if (!from.equals(to)) {
            return Kind.RENAMED;
        }
        return before.isEmpty() ? Kind.ADDED : after.isEmpty() ? Kind.REMOVED : Kind.CHANGED;
    }
}
