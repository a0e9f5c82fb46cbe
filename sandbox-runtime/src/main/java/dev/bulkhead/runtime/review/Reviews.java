package dev.bulkhead.runtime.review;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Hashes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The reviewed mounts of one sandbox that a request is about. */
public final class Reviews implements AutoCloseable {
    private final List<Review> all = new ArrayList<>();

    public void add(Review review) {
        all.add(review);
    }

    /** Those in which something is selected. */
    public List<Review> selected() {
        return all.stream().filter(Review::isSelected).toList();
    }

    /**
     * No paths stand for everything. A relative one starts at /workspace or, if that leads to no review and there is only
     * one, at the top of that.
     *
     * @param onHost whether a path may also be the host's
     */
    public void select(List<String> paths, boolean onHost) throws Errno {
        if (all.isEmpty()) {
            throw new Fault(
                    Fault.Code.NOT_FOUND,
                    "This sandbox has no mount under review. The operator can give one `access: review`.");
        }
        for (Review review : paths.isEmpty() ? all : List.<Review>of()) {
            review.select(List.of());
        }
        for (String path : paths) {
            try {
                if (!select(GuestPath.resolve(path), review -> review.at)
                        && !(onHost
                                && path.startsWith("/")
                                && select(
                                        GuestPath.resolve(path),
                                        review -> GuestPath.parse(review.host().toString())))
                        && !(all.size() == 1
                                && !path.startsWith("/")
                                && select(GuestPath.resolve(all.get(0).at + "/" + path), review -> review.at))) {
                    throw new IllegalArgumentException("it is in no mount under review. Those are "
                            + all.stream().map(review -> review.at.toString()).collect(Collectors.joining(", ")));
                }
            } catch (IllegalArgumentException e) {
                throw new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        Printable.quoted(path) + " cannot be used: " + e.getMessage() + ".",
                        e);
            }
        }
    }

    private boolean select(GuestPath path, Function<Review, GuestPath> top) throws Errno {
        Optional<Review> holder = all.stream()
                .filter(review -> path.startsWith(top.apply(review)))
                .max(Comparator.comparingInt(review -> top.apply(review).names().size()));
        if (holder.isPresent()) {
            holder.get().select(path.namesBelow(top.apply(holder.get())));
        }
        return holder.isPresent();
    }

    /** Names exactly what applying would do. */
    public String id() throws IOException {
        List<String> parts = new ArrayList<>();
        for (Review review : selected()) {
            if (!review.changes().changes().isEmpty()) {
                parts.add(review.host() + " " + review.changes().id());
            }
        }
        return Hashes.name(parts.stream().sorted().toList());
    }

    public int count() throws IOException {
        int count = 0;
        for (Review review : selected()) {
            count += review.changes().changes().size();
        }
        return count;
    }

    public List<Review> interrupted() {
        return all.stream().filter(Review::isInterrupted).toList();
    }

    public void requireNoConflict() throws IOException {
        for (Review review : selected()) {
            List<Change> conflicts = review.changes().conflicts();
            if (!conflicts.isEmpty()) {
                throw review.conflict(
                        conflicts.stream()
                                .map(change -> Change.text(change.route()))
                                .toList(),
                        "Nothing was applied");
            }
        }
    }

    @Override
    public void close() {
        all.forEach(Review::close);
    }
}
