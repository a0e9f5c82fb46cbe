package dev.bulkhead.runtime.review;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.mounts.ReviewedProject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Tells whether removing a sandbox would lose work that waits for review. It needs no policy. */
public final class Unapplied {
    private Unapplied() {}

    /** What cannot be compared counts as work. */
    public static boolean anyIn(Path reviews) throws IOException {
        for (ReviewFolder review : ReviewFolder.in(reviews)) {
            if (!review.isUntouched() && holdsWork(review)) {
                return true;
            }
        }
        return false;
    }

    private static boolean holdsWork(ReviewFolder review) throws IOException {
        Optional<Mount> mount = review.mount();
        if (mount.isEmpty() || ApplyJournal.exists(review)) {
            return true;
        }
        try (ReviewedProject project = ReviewedProject.unguarded(mount.get().host())) {
            return ChangeScan.of(review, project, List.of(List.of())).holdsWork();
        } catch (IOException | Fault e) {
            return true;
        }
    }
}
