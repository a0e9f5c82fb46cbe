package dev.bulkhead.server.tools;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Keeper;
import dev.bulkhead.runtime.sandbox.Name;
import dev.bulkhead.runtime.sandbox.Status;
import dev.bulkhead.server.protocol.ToolSpec;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

final class SandboxTool implements Handler {
    private static final Parameter ANY_ACTION = action(List.of(SandboxAction.values()));
    private static final Parameter TO = Parameter.text("to", "For fork: the new sandbox's name.");
    private static final Parameter SNAPSHOT = Parameter.text("snapshot", "A snapshot's name.");

    private final Keeper keeper;
    private final List<SandboxAction> allowed;

    SandboxTool(Keeper keeper, List<SandboxAction> allowed) {
        this.keeper = keeper;
        this.allowed = allowed;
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
        return List.of(
                action(allowed),
                Parameter.text(Parameter.SANDBOX.name(), "The sandbox to act on. Default: default."),
                TO,
                SNAPSHOT);
    }

    @Override
    public ToolSpec spec() {
        String description = allowed.stream()
                .map(action -> action.id() + " " + describe(action) + ".")
                .collect(Collectors.joining(" ", "Manages sandboxes. ", ""));
        boolean readOnly = List.of(SandboxAction.LIST, SandboxAction.STATUS).containsAll(allowed);
        boolean destructive = Stream.of(SandboxAction.RESTORE, SandboxAction.DELETE, SandboxAction.DELETE_SNAPSHOT)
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
        };
    }

    @Override
    public Optional<Address> sandboxOf(Call call) {
        SandboxAction action = call.arguments().choice(ANY_ACTION, SandboxAction.class);
        return action == SandboxAction.LIST || action == SandboxAction.DELETE_SNAPSHOT
                ? Optional.empty()
                : Optional.of(call.sandbox());
    }

    @Override
    public Answer handle(Call call) throws IOException, InterruptedException {
        SandboxAction action = call.arguments().choice(ANY_ACTION, SandboxAction.class);
        if (!allowed.contains(action)) {
            throw new Fault(
                    Fault.Code.DENIED,
                    "The policy does not allow " + action.id() + " (tools.sandbox.actions). You may use "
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
        Address sandbox = call.sandbox();
        Name shown = call.naming().shown(sandbox.name());
        return switch (action) {
            case LIST -> list(call);
            case STATUS -> status(call, sandbox);
            case PAUSE -> {
                keeper.during(call.id()).pause(sandbox);
                yield status(call, sandbox);
            }
            case RESUME -> {
                List<String> notes = keeper.during(call.id()).resume(sandbox);
                yield status(call, sandbox).notes(notes);
            }
            case SNAPSHOT -> {
                Name name = required(call, SNAPSHOT, action);
                keeper.during(call.id()).snapshot(sandbox, name);
                yield new Answer()
                        .put("sandbox", shown.text())
                        .put("snapshot", name.text())
                        .line("Saved " + shown + " as the snapshot " + name + ".");
            }
            case FORK -> fork(call, sandbox);
            case RESTORE -> {
                keeper.during(call.id()).restore(sandbox, required(call, SNAPSHOT, action));
                yield status(call, sandbox);
            }
            case DELETE -> {
                keeper.during(call.id()).delete(sandbox);
                yield new Answer()
                        .put("sandbox", shown.text())
                        .put("deleted", true)
                        .line("Deleted the sandbox " + shown + ".");
            }
            case DELETE_SNAPSHOT -> {
                Name name = required(call, SNAPSHOT, action);
                keeper.during(call.id()).deleteSnapshot(new Address(call.owner(), name));
                yield new Answer()
                        .put("snapshot", name.text())
                        .put("deleted", true)
                        .line("Deleted the snapshot " + name + ".");
            }
        };
    }

    private Answer fork(Call call, Address sandbox) throws IOException, InterruptedException {
        Name to = call.naming().stored(required(call, TO, SandboxAction.FORK));
        Optional<Name> snapshot = call.arguments().word(SNAPSHOT).map(Name::new);
        if (snapshot.isPresent()) {
            keeper.during(call.id()).forkSnapshot(new Address(call.owner(), snapshot.get()), to);
        } else {
            keeper.during(call.id()).fork(sandbox, to);
        }
        return status(call, new Address(call.owner(), to));
    }

    private Answer list(Call call) throws IOException {
        List<Status> sandboxes = keeper.sandboxes(Optional.of(call.owner()));
        List<Status> snapshots = keeper.snapshots(Optional.of(call.owner()));
        Answer answer = new Answer()
                .put(
                        "sandboxes",
                        sandboxes.stream()
                                .map(status -> StatusForms.sandbox(status, call.naming()))
                                .toList())
                .put("snapshots", snapshots.stream().map(StatusForms::snapshot).toList())
                .line(sandboxes.isEmpty() ? "No sandboxes yet. Any tool makes one on first use." : "");
        sandboxes.forEach(status -> answer.line(StatusForms.sandboxText(status, call.naming())));
        snapshots.forEach(status -> answer.line(StatusForms.snapshotText(status)));
        return answer;
    }

    private Answer status(Call call, Address sandbox) throws IOException {
        Status status = keeper.status(sandbox);
        Answer answer = new Answer().line(StatusForms.sandboxText(status, call.naming()));
        StatusForms.sandbox(status, call.naming()).forEach(answer::put);
        return answer;
    }

    private static Name required(Call call, Parameter parameter, SandboxAction action) {
        return new Name(call.arguments()
                .word(parameter)
                .orElseThrow(() -> Arguments.invalid(
                        "The action " + action.id() + " needs a name in the argument " + parameter.name() + ".")));
    }

    private static void refuseUnless(boolean used, Call call, Parameter parameter, SandboxAction action) {
        if (!used && call.arguments().word(parameter).isPresent()) {
            throw Arguments.invalid("The action " + action.id() + " takes no argument " + parameter.name()
                    + ". Leave it out, or choose another action.");
        }
    }
}
