package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.ReviewedProject;
import dev.bulkhead.runtime.review.Change;
import dev.bulkhead.runtime.review.Review;
import dev.bulkhead.runtime.review.ReviewFolder;
import dev.bulkhead.runtime.review.ReviewLayers;
import dev.bulkhead.runtime.review.Reviews;
import dev.bulkhead.runtime.review.Unapplied;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.sandbox.store.SandboxStore.Kind;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Shows, applies and discards a sandbox's changes to reviewed mounts. None of this needs a VM, or wakes one. */
public final class ReviewCalls {
    /** How many applied files the audit log names singly. */
    private static final int MAX_RECORDED = 1000;

    private static final int SHOWN_FORMAT = 1;

    /**
     * What is to be shown, applied or discarded.
     *
     * @param paths none for everything
     * @param byOperator whether mounts that the policy no longer has count too, and paths may be the host's
     */
    public record Request(SandboxAddress address, List<String> paths, boolean byOperator) {}

    /** What an operator was last shown. */
    record StoredDiff(List<String> paths, String id) {}

    private interface Work<T> {
        T run(Reviews reviews, Function<Review, ReviewLayers> layers) throws IOException;
    }

    private final TenantRuntimes runtimes;
    private final SandboxStore store;
    private final OpenSandboxes openSandboxes;
    private final String call;

    ReviewCalls(TenantRuntimes runtimes, SandboxStore store, OpenSandboxes openSandboxes, String call) {
        this.runtimes = runtimes;
        this.store = store;
        this.openSandboxes = openSandboxes;
        this.call = call;
    }

    private SandboxFolder layout(SandboxAddress address) {
        return new SandboxFolder(store.folder(Kind.SANDBOX, address));
    }

    public boolean hasUnapplied(SandboxAddress address) throws IOException {
        return Unapplied.anyIn(layout(address).reviews());
    }

    /** It takes no lock, so a program may go on changing files. A sandbox that has not been made yet has no changes. */
    public Reviews open(Request request) throws IOException {
        String tenant = request.address().owner().tenant();
        PolicyRuntime runtime = runtimes.of(tenant);
        Path stored = layout(request.address()).reviews();
        Set<ReviewFolder> opened = new HashSet<>();
        Reviews reviews = new Reviews();
        try {
            List<ReviewFolder> had = ReviewFolder.in(stored);
            for (Mount mount : runtime.policy().reviewedMounts()) {
                ReviewedProject project = runtime.sessions().project(mount, tenant);
                ReviewFolder folder = ReviewFolder.of(stored, project.path());
                if (opened.add(folder)) {
                    reviews.add(new Review(mount.at(), folder, project));
                } else {
                    project.close();
                }
            }
            for (ReviewFolder folder : request.byOperator() ? had : List.<ReviewFolder>of()) {
                if (opened.add(folder)) {
                    reviews.add(asStored(folder, runtime, tenant));
                }
            }
            reviews.select(request.paths(), request.byOperator());
            return reviews;
        } catch (IOException | RuntimeException e) {
            reviews.close();
            throw e;
        }
    }

    private static Review asStored(ReviewFolder folder, PolicyRuntime runtime, String tenant) throws IOException {
        Mount mount = folder.mount()
                .orElseThrow(() -> new Fault(
                        Fault.Code.STORAGE_FAILED,
                        "The record in " + folder.folder() + " is missing or damaged. The changes are intact: give this"
                                + " command the --policy and --mount of the sandbox's server."));
        ReviewedProject project = runtime.sessions().project(mount, tenant);
        if (!project.path().equals(mount.host())) {
            project.close();
            throw new Fault(
                    Fault.Code.DENIED,
                    mount.host() + " now leads through a link, which is not followed. Put the reviewed folder back.");
        }
        return new Review(mount.at(), folder, project);
    }

    /** After this, an operator's apply is refused if these changes are no longer what they were. */
    public void shown(Request request, Reviews reviews) throws IOException {
        if (Files.isDirectory(layout(request.address()).reviews())) {
            StoredJson.write(lastShown(request), SHOWN_FORMAT, new StoredDiff(request.paths(), reviews.id()));
        }
    }

    private Path lastShown(Request request) {
        return layout(request.address()).reviews().resolve("shown.json");
    }

    /** Returns the guest's paths of what was applied. {@code id} is that of what a person has been shown. */
    public List<String> apply(Request request, Optional<String> id) throws IOException, InterruptedException {
        return change(request, (reviews, layers) -> {
            List<String> applied = new ArrayList<>();
            if (request.byOperator() && !reviews.interrupted().isEmpty()) {
                for (Review review : reviews.interrupted()) {
                    applied.addAll(record(request, review, review.finish(layers.apply(review))));
                }
                return applied;
            }
            requireUninterrupted(request, reviews);
            reviews.requireNoConflict();
            if (id.isPresent() ? !id.get().equals(reviews.id()) : !isAsLastShown(request)) {
                throw new Fault(
                        Fault.Code.DENIED,
                        "Nothing was applied: the changes are no longer those that were shown. Look at them again first.");
            }
            for (Review review : reviews.selected()) {
                if (!review.changes().changes().isEmpty()) {
                    review.apply(layers.apply(review));
                    applied.addAll(record(request, review, review.changes().changes()));
                }
            }
            return applied;
        });
    }

    /** It looks after the caller has, so what the caller found is no newer than what is compared here. */
    private boolean isAsLastShown(Request request) throws IOException {
        Optional<StoredDiff> last = StoredJson.readIfIntact(lastShown(request), SHOWN_FORMAT, StoredDiff.class);
        if (last.isEmpty()) {
            return true;
        }
        try (Reviews now = open(new Request(request.address(), last.get().paths(), true))) {
            return now.id().equals(last.get().id());
        }
    }

    public static void requireUninterrupted(Request request, Reviews reviews) {
        if (!reviews.interrupted().isEmpty()) {
            String command = "bulkhead sandbox apply " + request.address().name();
            throw new Fault(
                    Fault.Code.BUSY,
                    "An earlier apply was cut short. The user must first finish it with `" + command
                            + "`, or undo it with `" + command + " --undo`.");
        }
    }

    /** Returns the guest's paths of what was left alone, since the host has changed it again. */
    public List<String> undo(Request request) throws IOException, InterruptedException {
        return change(request, (reviews, layers) -> {
            if (reviews.interrupted().isEmpty()) {
                throw new Fault(Fault.Code.NOT_FOUND, "No apply was cut short, so there is nothing to undo.");
            }
            List<String> left = new ArrayList<>();
            for (Review review : reviews.interrupted()) {
                review.undo().forEach(path -> left.add(review.at + "/" + path));
            }
            return left;
        });
    }

    /** Returns how many listed changes have gone. */
    public int discard(Request request) throws IOException, InterruptedException {
        return change(request, (reviews, layers) -> {
            requireUninterrupted(request, reviews);
            int count = countIfPossible(reviews);
            for (Review review : reviews.selected()) {
                review.discard(layers.apply(review));
            }
            return count;
        });
    }

    /** Discarding is the way out when there are too many to review. */
    private static int countIfPossible(Reviews reviews) throws IOException {
        try {
            return reviews.count();
        } catch (Fault tooMany) {
            return -1;
        }
    }

    private <T> T change(Request request, Work<T> work) throws IOException, InterruptedException {
        SandboxFolder layout = layout(request.address());
        try (SandboxLease lease = openSandboxes.exclusive(request.address(), "reviewed")) {
            store.expiry.report(request.address());
            openSandboxes.requireOwned(lease);
            Optional<SandboxFiles> files = lease.open().map(sandbox -> sandbox.files);
            Path staging = Folders.createPrivate(layout.staging());
            // A cancelled call must not leave an apply half done.
            return Threads.toCompletion("review", () -> {
                try (Reviews reviews = open(request)) {
                    T result = work.run(
                            reviews,
                            review -> files.map(open -> open.layersOf(review.folder))
                                    .orElseGet(() -> new ReviewLayers(review.folder, staging, new DiskUsage(0, 0))));
                    Files.deleteIfExists(lastShown(request));
                    return result;
                }
            });
        }
    }

    private List<String> record(Request request, Review review, List<Change> changes) {
        AuditTrail trail = runtimes.of(request.address().owner().tenant()).trail();
        AuditEvent event = new AuditEvent(
                        EventType.FILE, request.address().scope().inCall(call))
                .with("mount", review.at.toString())
                .with("applied", changes.size())
                .with("allowed", true);
        List<String> paths = new ArrayList<>();
        for (Change change : changes) {
            paths.add(review.at + "/" + Change.text(change.route()));
            if (paths.size() <= MAX_RECORDED) {
                trail.keep(event.with(
                                "action",
                                change.after().isEmpty()
                                        ? "delete"
                                        : change.before().isEmpty() ? "create" : "write")
                        .with("path", paths.get(paths.size() - 1)));
            }
        }
        return paths;
    }
}
