package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.review.Reviews;
import dev.bulkhead.runtime.sandbox.ReviewCalls;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.server.gate.Approval;
import dev.bulkhead.server.gate.ApprovalPrompts;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** The {@code sandbox} tool's actions on reviewed mounts. */
final class ReviewActions {
    static final Parameter PATH = Parameter.text("path", "The file or folder of a link, or the only one to review.");

    /** Only an operator's command sends these. */
    static final List<Parameter> FOR_OPERATORS =
            List.of(Parameter.texts("paths", ""), Parameter.text("id", ""), Parameter.flag("undo", ""));

    private static final int MAX_DIFF = 40_000;
    private static final int MAX_PATHS = 500;

    private final SandboxLifecycle sandboxLifecycle;
    private final UnaryOperator<String> redact;

    /** Empty for an operator. */
    private final Optional<Policy> policy;

    ReviewActions(SandboxLifecycle sandboxLifecycle, Optional<Policy> policy, UnaryOperator<String> redact) {
        this.redact = redact;
        this.sandboxLifecycle = sandboxLifecycle;
        this.policy = policy;
    }

    private ReviewCalls.Request request(ToolRequest call) {
        List<String> paths = policy.isEmpty()
                ? call.arguments().texts(FOR_OPERATORS.get(0))
                : call.arguments().word(PATH).stream().toList();
        return new ReviewCalls.Request(call.sandbox(), paths, policy.isEmpty());
    }

    ResultBuilder changes(ToolRequest call) throws IOException {
        try (Reviews reviews = sandboxLifecycle.reviews().open(request(call))) {
            boolean mayRead = policy.map(ReviewActions::mayRead).orElse(true);
            ChangeReport report = new ChangeReport(reviews, mayRead ? MAX_DIFF : 0);
            ResultBuilder answer = new ResultBuilder().line(report.headline()).notes(report.remarks);
            report.lines.forEach(answer::line);
            report.fields().forEach(answer::put);
            if (report.leftOut() > 0) {
                answer.note(
                        mayRead
                                ? "The diff leaves out " + report.leftOut()
                                        + " of them for length. Give a path to see one."
                                : "There is no diff, since read_file may not read every reviewed mount unasked.");
            }
            if (reviews.count() == 0) {
                othersWithChanges(call).ifPresent(answer::note);
            }
            return answer.put("diff", report.diff())
                    .put("left_out", report.leftOut())
                    .line(report.diff());
        }
    }

    /** A diff shows the files' content, so it needs read_file's grants. */
    private static boolean mayRead(Policy policy) {
        ToolPolicy reader = policy.tool(ToolName.READ_FILE);
        return reader.enabled()
                && !reader.approve()
                && policy.reviewedMounts().stream()
                        .allMatch(reviewed -> reader.mounts().stream()
                                .anyMatch(mount ->
                                        mount.reviewed() && mount.host().equals(reviewed.host())));
    }

    /** Each stdio server has a default sandbox of its own, so yesterday's work may be in another. */
    private Optional<String> othersWithChanges(ToolRequest call) throws IOException {
        List<String> names = new ArrayList<>();
        for (SandboxStatus other : sandboxLifecycle.sandboxes(Optional.of(call.owner()))) {
            if (names.size() < 10
                    && !other.address().equals(call.sandbox())
                    && sandboxLifecycle.reviews().hasUnapplied(other.address())) {
                names.add(call.naming().shown(other.address().name()).text());
            }
        }
        return names.isEmpty()
                ? Optional.empty()
                : Optional.of("Other sandboxes have unapplied changes: " + String.join(", ", names) + ".");
    }

    /** Empty if there is nothing that could be applied, or if it is too much to show. */
    Optional<String> question(ToolRequest call) throws IOException {
        try (Reviews reviews = sandboxLifecycle.reviews().open(request(call))) {
            requireApplicable(call, reviews);
            return reviews.count() == 0 ? Optional.empty() : question(call, reviews);
        }
    }

    private void requireApplicable(ToolRequest call, Reviews reviews) throws IOException {
        ReviewCalls.requireUninterrupted(request(call), reviews);
        reviews.requireNoConflict();
    }

    /** The id in it ties the answer to these very changes. */
    private Optional<String> question(ToolRequest call, Reviews reviews) throws IOException {
        ChangeReport report = new ChangeReport(reviews, ApprovalPrompts.LONGEST / 2);
        String places =
                reviews.selected().stream().map(review -> review.at.toString()).collect(Collectors.joining(", "));
        String rest = report.leftOut() == 0
                ? ""
                : "\n\nThe diff of " + report.leftOut()
                        + " of them is too long for this question. To read it first, run: bulkhead sandbox diff "
                        + call.sandbox().name();
        return !report.listsAll()
                ? Optional.empty()
                : ApprovalPrompts.ifShortEnough("Apply these changes to your own files in " + places + "?\n"
                        + redact.apply(String.join("\n", report.lines)) + "\n"
                        + ("\n" + redact.apply(report.diff()).stripTrailing()).replace("\n", "\n| ")
                        + rest + "\n\nSandbox " + call.sandbox().name() + ", id " + reviews.id());
    }

    ResultBuilder apply(ToolRequest call) throws IOException, InterruptedException {
        ReviewCalls calls = sandboxLifecycle.during(call.id()).reviews();
        if (policy.isEmpty() && call.arguments().flag(FOR_OPERATORS.get(2))) {
            List<String> left = calls.undo(request(call));
            ResultBuilder answer =
                    new ResultBuilder().line("The apply has been undone. The changes are still in the sandbox.");
            left.forEach(path ->
                    answer.note(ChangeReport.shown(path) + " has changed again on the host, and was left as it is."));
            return answer.put("undone", true);
        }
        Optional<String> id = policy.isEmpty() ? call.arguments().word(FOR_OPERATORS.get(1)) : approvedId(call);
        List<String> applied = policy.isPresent() && id.isEmpty() ? List.of() : calls.apply(request(call), id);
        List<String> named = applied.subList(0, Math.min(applied.size(), MAX_PATHS));
        ResultBuilder answer = new ResultBuilder()
                .line(applied.isEmpty() ? "There is nothing to apply." : "Applied to the host:")
                .put("applied", applied.size())
                .put("paths", named);
        named.forEach(path -> answer.line(ChangeReport.shown(path)));
        return answer.line(named.size() < applied.size() ? "and " + (applied.size() - named.size()) + " more" : "");
    }

    /** Empty if there is nothing to apply. */
    private Optional<String> approvedId(ToolRequest call) throws IOException {
        try (Reviews reviews = sandboxLifecycle.reviews().open(request(call))) {
            requireApplicable(call, reviews);
            if (reviews.count() == 0) {
                return Optional.empty();
            }
            if (call.answer().changes().isPresent()) {
                // The apply itself refuses any others.
                return call.answer().changes();
            }
            Optional<String> question = question(call, reviews);
            Approval approval = call.answer().approval();
            if (approval == Approval.GRANTED
                    && question.isPresent()
                    && question.equals(call.answer().question())) {
                return Optional.of(reviews.id());
            }
            String why;
            if (approval == Approval.DECLINED) {
                throw new Fault(
                        Fault.Code.DENIED,
                        "Nothing was applied: the person said no. Do not ask again unless they tell you to.");
            } else if (question.isEmpty()) {
                why = "the changes are too many to list in a question";
            } else if (approval == Approval.UNAVAILABLE) {
                why = "this client cannot ask them";
            } else if (approval == Approval.UNANSWERED) {
                why = "they did not answer in time";
            } else {
                throw new Fault(
                        Fault.Code.DENIED,
                        "Nothing was applied: the files changed while the person was being asked. Call again.");
            }
            String operands = call.sandbox().name()
                    + call.arguments()
                            .word(PATH)
                            .map(path -> " '" + (path.startsWith("-") ? "./" : "") + path.replace("'", "'\\''") + "'")
                            .orElse("");
            throw new Fault(
                    Fault.Code.DENIED,
                    "Nothing was applied: a person must approve, and " + why
                            + ". Ask them to read the changes with `bulkhead sandbox diff "
                            + operands + "`, and then to run `bulkhead sandbox apply " + operands + " --id "
                            + reviews.id()
                            + "` on the server's machine, with its --state-dir if it has one.");
        }
    }

    ResultBuilder discard(ToolRequest call) throws IOException, InterruptedException {
        int count = sandboxLifecycle.during(call.id()).reviews().discard(request(call));
        ResultBuilder answer = new ResultBuilder()
                .line("Discarded" + (count < 0 ? "" : " " + ChangeReport.counted(count))
                        + ". The sandbox sees the host's files there again.");
        return count < 0 ? answer : answer.put("discarded", count);
    }
}
