package dev.bulkhead.server.cli;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.audit.Event;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Keeper;
import dev.bulkhead.runtime.sandbox.Name;
import dev.bulkhead.runtime.sandbox.Owner;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.Status;
import dev.bulkhead.server.operator.Operator;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.tools.Naming;
import dev.bulkhead.server.tools.StatusForms;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "sandbox",
        description = "Manages the sandboxes and snapshots of every owner in a state folder.",
        footerHeading = "%nActions:%n",
        footer = {
            "  list",
            "  status|pause|resume|delete SANDBOX",
            "  snapshot|restore SANDBOX SNAPSHOT",
            "  fork SANDBOX NEW-SANDBOX",
            "  delete-snapshot SNAPSHOT",
            "  cp SOURCE TARGET         one of them is SANDBOX:PATH, in /workspace or /tmp",
            "  forward SANDBOX [HOST-PORT:]PORT"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class SandboxCommand implements Callable<Integer> {
    private static final int SHORT_ID = 8;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private Json json;

    @Option(
            names = "--owner",
            paramLabel = "ID",
            description = "Whose sandbox is meant, as list shows it, if several have the name.")
    private String ownerId = "";

    @Parameters(index = "0", paramLabel = "ACTION")
    private String action;

    @Parameters(index = "1..*", paramLabel = "NAME")
    private List<String> names = new ArrayList<>();

    private Sandboxes sandboxes;
    private Keeper keeper;

    @Override
    public Integer call() throws IOException, InterruptedException {
        try (Sandboxes opened = Wiring.sandboxes(flags.policy(), flags.stateDir())) {
            sandboxes = opened;
            keeper = sandboxes.keeper();
            switch (action) {
                case "list" -> list();
                case "status", "pause", "resume", "delete" ->
                    perform(sandbox(operands("SANDBOX").get(0)), Map.of());
                case "snapshot" ->
                    perform(sandbox(operands("SANDBOX", "SNAPSHOT").get(0)), Map.of("snapshot", names.get(1)));
                case "fork" ->
                    perform(sandbox(operands("SANDBOX", "NEW-SANDBOX").get(0)), Map.of("to", names.get(1)));
                case "restore" ->
                    perform(
                            toRestore(
                                    snapshot(operands("SANDBOX", "SNAPSHOT").get(1))
                                            .owner(),
                                    names.get(0)),
                            Map.of("snapshot", names.get(1)));
                case "delete-snapshot", "delete_snapshot" ->
                    perform(snapshot(operands("SNAPSHOT").get(0)), Map.of("snapshot", names.get(0)));
                case "cp" -> {
                    String target = new FileCopy(keeper, name -> recorded(sandbox(name)))
                            .copy(operands("SOURCE", "TARGET").get(0), names.get(1));
                    json.print(spec.commandLine().getOut(), "Copied to " + target, Map.of("path", target));
                }
                case "forward" ->
                    forward(recorded(
                            sandbox(operands("SANDBOX", "[HOST-PORT:]PORT").get(0))));
                default ->
                    throw new Fault(
                            Fault.Code.INVALID_ARGUMENT,
                            "There is no action " + action + ". See: bulkhead sandbox --help");
            }
        }
        return 0;
    }

    private List<String> operands(String... labels) {
        if (names.size() != labels.length) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT, "Write: bulkhead sandbox " + action + " " + String.join(" ", labels));
        }
        return names;
    }

    private void list() throws IOException {
        operands();
        List<Status> sandboxes = keeper.sandboxes(Optional.empty());
        List<Status> snapshots = keeper.snapshots(Optional.empty());
        List<String> lines = new ArrayList<>();
        sandboxes.forEach(status -> lines.add(label(status) + "  " + StatusForms.sandboxText(status, Naming.PLAIN)));
        snapshots.forEach(status -> lines.add(label(status) + "  " + StatusForms.snapshotText(status)));
        json.print(
                spec.commandLine().getOut(),
                lines.isEmpty() ? "No sandboxes." : String.join("\n", lines),
                Map.of(
                        "sandboxes", withOwners(sandboxes, status -> StatusForms.sandbox(status, Naming.PLAIN)),
                        "snapshots", withOwners(snapshots, StatusForms::snapshot)));
    }

    private static List<Map<String, Object>> withOwners(List<Status> all, Function<Status, Map<String, Object>> form) {
        List<Map<String, Object>> rows = new ArrayList<>();
        for (Status status : all) {
            Map<String, Object> row = new LinkedHashMap<>(form.apply(status));
            row.put("owner", status.address().owner().id());
            row.put("tenant", status.address().owner().tenant());
            rows.add(row);
        }
        return rows;
    }

    private static String label(Status status) {
        return status.address().owner().id().substring(0, SHORT_ID) + " ("
                + status.address().owner().tenant() + ")";
    }

    private void perform(Address address, Map<String, Object> more) throws IOException, InterruptedException {
        Operator operator = new Operator(keeper);
        if (action.equals(SandboxAction.RESUME.id())
                && !operator.isHeld(address)
                && !address.owner().equals(localOwner())) {
            throw Operator.notHeld(address);
        }
        Map<String, Object> arguments = new LinkedHashMap<>(more);
        arguments.put("action", action.replace('-', '_'));
        arguments.put("sandbox", address.name().text());
        ToolResult result =
                operator.perform(action.equals(SandboxAction.STATUS.id()) ? address : recorded(address), arguments);
        if (result.isError()) {
            throw new Fault(Fault.Code.DENIED, result.text());
        }
        json.print(spec.commandLine().getOut(), result.text(), result.structured());
    }

    private void forward(Address address) throws IOException, InterruptedException {
        Runtime.getRuntime().addShutdownHook(new Thread(sandboxes::close, "stop"));
        new PortForward(
                        new Operator(keeper),
                        address,
                        address.owner().equals(localOwner()),
                        spec.commandLine().getErr())
                .run(
                        names.get(1),
                        port -> json.print(
                                spec.commandLine().getOut(),
                                "Forwarding 127.0.0.1:" + port + " to " + address.name() + ". Ctrl-C stops it.",
                                Map.of("port", port)));
    }

    /** A full disk does not stop the action, since deleting a sandbox may be the mend. */
    private Address recorded(Address address) {
        sandboxes.record(new Event(EventType.OPERATOR, address.scope())
                .with("action", action)
                .with("by", System.getProperty("user.name"))
                .with("via", "command line"));
        return address;
    }

    private Owner localOwner() {
        return new Owner(flags.localCaller().tenant(), flags.localCaller().user());
    }

    private Address sandbox(String name) throws IOException {
        List<Status> all = keeper.sandboxes(Optional.empty());
        return pick(all, "sandbox", DefaultSandbox.storedName(name, ofOwner(all, ownerId), action.equals("delete")));
    }

    private Address toRestore(Owner owner, String name) throws IOException {
        List<Status> running = keeper.sandboxes(Optional.of(owner)).stream()
                .filter(status -> DefaultSandbox.isRunning(status)
                        || status.address().name().text().equals(name))
                .toList();
        return new Address(owner, new Name(DefaultSandbox.storedName(name, running, true)));
    }

    private static List<Status> ofOwner(List<Status> all, String id) {
        return all.stream()
                .filter(status -> status.address().owner().id().startsWith(id))
                .toList();
    }

    private Address snapshot(String name) throws IOException {
        return pick(keeper.snapshots(Optional.empty()), "snapshot", name);
    }

    private Address pick(List<Status> all, String kind, String name) {
        List<Status> matches = all.stream()
                .filter(status -> status.address().name().text().equals(name)
                        && status.address().owner().id().startsWith(ownerId))
                .toList();
        if (matches.size() > 1) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "Several owners have a " + kind + " named " + name + ". Choose with --owner: "
                            + String.join(
                                    ", ",
                                    matches.stream().map(SandboxCommand::label).toList()));
        }
        return matches.stream()
                .findFirst()
                .orElseThrow(() -> new Fault(
                        Fault.Code.NOT_FOUND,
                        "There is no " + kind + " named " + name + ". See: bulkhead sandbox list"))
                .address();
    }
}
