package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.server.protocol.ToolSpec;
import dev.bulkhead.server.transfer.Links;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

final class SandboxTool implements ToolHandler {
    private static final Parameter ANY_ACTION = action(List.of(SandboxAction.values()));
    private static final Parameter TO = Parameter.text("to", "For fork: the new sandbox's name.");
    private static final Parameter SNAPSHOT = Parameter.text("snapshot", "A snapshot's name.");

    private final SandboxLifecycle sandboxLifecycle;
    private final List<SandboxAction> allowed;

    private final ReviewActions review;
    private final List<Parameter> further = new ArrayList<>();

    /** Empty for an operator, whose command would end before a link could be used. */
    private final Optional<LinkActions> links;

    /** For the model. */
    SandboxTool(SandboxLifecycle sandboxLifecycle, Policy policy, Redaction redaction, Links links) {
        this.sandboxLifecycle = sandboxLifecycle;
        this.links = Optional.of(new LinkActions(links, policy));
        boolean reviews = !policy.reviewedMounts().isEmpty();
        allowed = policy.lifecycle().actions().stream()
                .filter(action -> (reviews || !action.isForReview()) && LinkActions.isOffered(action, policy))
                .toList();
        review = new ReviewActions(sandboxLifecycle, Optional.of(policy), redaction::apply);
        if (allowed.stream().anyMatch(SandboxTool::takesPath)) {
            further.add(ReviewActions.PATH);
        }
        if (allowed.contains(SandboxAction.PREVIEW)) {
            further.add(LinkActions.PORT);
        }
    }

    /** For an operator, whom no list of actions binds. */
    SandboxTool(SandboxLifecycle sandboxLifecycle) {
        this.sandboxLifecycle = sandboxLifecycle;
        links = Optional.empty();
        allowed = Stream.of(SandboxAction.values())
                .filter(action -> action.linkedTool().isEmpty())
                .toList();
        review = new ReviewActions(sandboxLifecycle, Optional.empty(), UnaryOperator.identity());
        further.addAll(ReviewActions.FOR_OPERATORS);
    }

    private static boolean takesPath(SandboxAction action) {
        return action.isForReview() || action == SandboxAction.DOWNLOAD_LINK || action == SandboxAction.UPLOAD_LINK;
    }

    private static Parameter action(List<SandboxAction> actions) {
        return Parameter.choice(
                        "action",
                        "What to do.",
                        actions.stream().map(SandboxAction::id).toList())
                .asRequired();
    }

    @Override
    public List<Parameter> parameters() {
        Stream<Parameter> usual = Stream.of(
                action(allowed),
                Parameter.text(Parameter.SANDBOX.name(), "The sandbox to act on. Default: default."),
                TO,
                SNAPSHOT);
        return Stream.concat(usual, further.stream()).toList();
    }

    /** An action that the policy does not offer is to be refused for that, and not for its own argument. */
    @Override
    public Arguments arguments(Map<String, Object> given) {
        Arguments unchecked = Arguments.unchecked(given);
        boolean refused = given.get(ANY_ACTION.name()) != null
                && !allowed.contains(unchecked.choice(ANY_ACTION, SandboxAction.class));
        return refused ? unchecked : new Arguments(parameters(), given);
    }

    @Override
    public boolean hasOwnQuestion(Map<String, Object> given) {
        try {
            SandboxAction action = arguments(given).choice(ANY_ACTION, SandboxAction.class);
            return allowed.contains(action)
                    && (action == SandboxAction.APPLY
                            || links.filter(own -> own.needsApproval(action)).isPresent());
        } catch (Fault invalid) {
            return false;
        }
    }

    @Override
    public Optional<String> ownQuestion(ToolRequest call) throws IOException {
        SandboxAction action = call.arguments().choice(ANY_ACTION, SandboxAction.class);
        return action == SandboxAction.APPLY
                ? review.question(call)
                : links.orElseThrow().question(action, call);
    }

    @Override
    public ToolSpec spec() {
        String description = allowed.stream()
                .map(action -> action.id() + " " + describe(action) + ".")
                .collect(Collectors.joining(" ", "Manages sandboxes. ", ""));
        boolean readOnly = List.of(SandboxAction.LIST, SandboxAction.STATUS, SandboxAction.CHANGES)
                .containsAll(allowed);
        boolean destructive = Stream.of(
                        SandboxAction.RESTORE,
                        SandboxAction.DELETE,
                        SandboxAction.DELETE_SNAPSHOT,
                        SandboxAction.APPLY,
                        SandboxAction.DISCARD)
                .anyMatch(allowed::contains);
        return new ToolSpec(
                "sandbox",
                "Manage sandboxes",
                description,
                Parameter.schema(parameters()),
                readOnly,
                destructive,
                readOnly,
                false);
    }

    private static String describe(SandboxAction action) {
        return switch (action) {
            case LIST -> "shows your sandboxes and snapshots";
            case STATUS -> "shows one sandbox with its VMs and jobs";
            case PAUSE -> "saves it to disk, as happens by itself when it is idle";
            case RESUME -> "wakes it, as any call does";
            case SNAPSHOT ->
                "saves its files, packages, variables and processes, but not the user's mounted folders, under the name in snapshot";
            case FORK -> "copies the sandbox, or the snapshot if one is given, into a new sandbox named in to";
            case RESTORE -> "puts the sandbox back to a snapshot";
            case DELETE -> "removes the sandbox for good";
            case DELETE_SNAPSHOT -> "removes a snapshot";
            case CHANGES -> "shows, as a diff, what it has changed in the folders under review";
            case APPLY -> "asks the user, and then writes those changes to their own files";
            case DISCARD -> "drops those changes";
            case DOWNLOAD_LINK -> "gives a short-lived URL from which the user can fetch path";
            case UPLOAD_LINK -> "gives one at which they can hand in a file as path";
            case PREVIEW -> "gives a private URL for the web server that runs on port";
        };
    }

    @Override
    public Optional<SandboxAddress> sandboxOf(ToolRequest call) {
        SandboxAction action = call.arguments().choice(ANY_ACTION, SandboxAction.class);
        return action == SandboxAction.LIST || action == SandboxAction.DELETE_SNAPSHOT
                ? Optional.empty()
                : Optional.of(call.sandbox());
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws IOException, InterruptedException {
        SandboxAction action = call.arguments().choice(ANY_ACTION, SandboxAction.class);
        if (!allowed.contains(action)) {
            throw new Fault(
                    Fault.Code.DENIED,
                    "The policy does not allow " + action.id() + " (tools.sandbox.actions" + alsoNeeded(action)
                            + "). You may use "
                            + String.join(", ", action(allowed).choices()) + ".");
        }
        // A name that went unused could turn a call that meant a snapshot against the whole sandbox.
        refuseUnless(action == SandboxAction.FORK, call, TO, action);
        refuseUnless(
                List.of(
                                SandboxAction.SNAPSHOT,
                                SandboxAction.FORK,
                                SandboxAction.RESTORE,
                                SandboxAction.DELETE_SNAPSHOT)
                        .contains(action),
                call,
                SNAPSHOT,
                action);
        refuseUnless(takesPath(action), call, ReviewActions.PATH, action);
        refuseUnless(action == SandboxAction.PREVIEW, call, LinkActions.PORT, action);
        SandboxAddress sandbox = call.sandbox();
        SandboxName shown = call.naming().shown(sandbox.name());
        return switch (action) {
            case LIST -> list(call);
            case CHANGES -> review.changes(call);
            case APPLY -> review.apply(call);
            case DISCARD -> review.discard(call);
            case UPLOAD_LINK -> links.orElseThrow().give(action, call);
            case DOWNLOAD_LINK, PREVIEW -> {
                sandboxLifecycle.status(sandbox);
                yield links.orElseThrow().give(action, call);
            }
            case STATUS -> status(call, sandbox);
            case PAUSE -> {
                sandboxLifecycle.during(call.id()).pause(sandbox);
                yield status(call, sandbox);
            }
            case RESUME -> {
                List<String> notes = sandboxLifecycle.during(call.id()).resume(sandbox);
                yield status(call, sandbox).notes(notes);
            }
            case SNAPSHOT -> {
                SandboxName name = required(call, SNAPSHOT, action);
                sandboxLifecycle.during(call.id()).snapshot(sandbox, name);
                yield new ResultBuilder()
                        .put("sandbox", shown.text())
                        .put("snapshot", name.text())
                        .line("Saved " + shown + " as the snapshot " + name + ".");
            }
            case FORK -> fork(call, sandbox);
            case RESTORE -> {
                sandboxLifecycle.during(call.id()).restore(sandbox, required(call, SNAPSHOT, action));
                yield status(call, sandbox);
            }
            case DELETE -> {
                sandboxLifecycle.during(call.id()).delete(sandbox);
                yield new ResultBuilder()
                        .put("sandbox", shown.text())
                        .put("deleted", true)
                        .line("Deleted the sandbox " + shown + ".");
            }
            case DELETE_SNAPSHOT -> {
                SandboxName name = required(call, SNAPSHOT, action);
                sandboxLifecycle.during(call.id()).deleteSnapshot(new SandboxAddress(call.owner(), name));
                yield new ResultBuilder()
                        .put("snapshot", name.text())
                        .put("deleted", true)
                        .line("Deleted the snapshot " + name + ".");
            }
        };
    }

    private static String alsoNeeded(SandboxAction action) {
        if (action == SandboxAction.PREVIEW) {
            return ", and tools.execute.ports";
        }
        return action.isForReview()
                ? ", and a mount with `access: review`"
                : action.linkedTool().map(tool -> ", and " + tool.id()).orElse("");
    }

    private ResultBuilder fork(ToolRequest call, SandboxAddress sandbox) throws IOException, InterruptedException {
        SandboxName to = call.naming().stored(required(call, TO, SandboxAction.FORK));
        Optional<SandboxName> snapshot = call.arguments().word(SNAPSHOT).map(SandboxName::new);
        if (snapshot.isPresent()) {
            sandboxLifecycle.during(call.id()).forkSnapshot(new SandboxAddress(call.owner(), snapshot.get()), to);
        } else {
            sandboxLifecycle.during(call.id()).fork(sandbox, to);
        }
        return status(call, new SandboxAddress(call.owner(), to));
    }

    private ResultBuilder list(ToolRequest call) throws IOException {
        List<SandboxStatus> sandboxes = sandboxLifecycle.sandboxes(Optional.of(call.owner()));
        List<SandboxStatus> snapshots = sandboxLifecycle.snapshots(Optional.of(call.owner()));
        ResultBuilder answer = new ResultBuilder()
                .put(
                        "sandboxes",
                        sandboxes.stream()
                                .map(status -> StatusFormats.sandbox(status, call.naming()))
                                .toList())
                .put(
                        "snapshots",
                        snapshots.stream().map(StatusFormats::snapshot).toList())
                .line(sandboxes.isEmpty() ? "No sandboxes yet. Any tool makes one on first use." : "");
        sandboxes.forEach(status -> answer.line(StatusFormats.sandboxText(status, call.naming())));
        snapshots.forEach(status -> answer.line(StatusFormats.snapshotText(status)));
        return answer;
    }

    private ResultBuilder status(ToolRequest call, SandboxAddress sandbox) throws IOException {
        SandboxStatus status = sandboxLifecycle.status(sandbox);
        ResultBuilder answer = new ResultBuilder().line(StatusFormats.sandboxText(status, call.naming()));
        StatusFormats.sandbox(status, call.naming()).forEach(answer::put);
        if (sandboxLifecycle.reviews().hasUnapplied(sandbox)) {
            answer.put("unapplied_changes", true)
                    .line("  It has changes to a reviewed mount that have not been applied.");
        }
        return answer;
    }

    private static SandboxName required(ToolRequest call, Parameter parameter, SandboxAction action) {
        return new SandboxName(call.arguments()
                .word(parameter)
                .orElseThrow(() -> Arguments.invalid(
                        "The action " + action.id() + " needs a name in the argument " + parameter.name() + ".")));
    }

    private static void refuseUnless(boolean used, ToolRequest call, Parameter parameter, SandboxAction action) {
        if (!used && call.arguments().word(parameter).isPresent()) {
            throw Arguments.invalid("The action " + action.id() + " takes no argument " + parameter.name()
                    + ". Leave it out, or choose another action.");
        }
    }
}
