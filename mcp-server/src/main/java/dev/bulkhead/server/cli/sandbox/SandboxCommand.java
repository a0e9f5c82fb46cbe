package dev.bulkhead.server.cli.sandbox;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.DefaultSandbox;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.operator.OperatorClient;
import dev.bulkhead.server.operator.ShellConnection;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.remote.RemoteServer;
import dev.bulkhead.server.tools.DefaultSandboxName;
import dev.bulkhead.server.tools.StatusFormats;
import java.io.IOException;
import java.io.PrintWriter;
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
        description =
                "Manages the sandboxes and snapshots of every owner in a state folder, or with --url your own on a server.",
        footerHeading = "%nActions:%n",
        footer = {
            "  list",
            "  status|pause|resume|delete SANDBOX",
            "  snapshot|restore SANDBOX SNAPSHOT",
            "  fork SANDBOX NEW-SANDBOX",
            "  delete-snapshot SNAPSHOT",
            "  diff|apply|discard SANDBOX [PATH...]   its changes to reviewed mounts",
            "  cp SOURCE TARGET         one of them is SANDBOX:PATH, in /workspace or /tmp",
            "  shell SANDBOX            opens a shell there, under execute's policy",
            "  forward SANDBOX [HOST-PORT:]PORT"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class SandboxCommand implements Callable<Integer> {
    private static final int SHORT_ID = 8;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private UrlFlag url;

    @Mixin
    private JsonFlag json;

    @Option(
            names = "--owner",
            paramLabel = "ID",
            description = "Whose sandbox is meant, as list shows it, if several have the name.")
    private String ownerId = "";

    @Option(
            names = "--id",
            paramLabel = "ID",
            description = "For apply: refuses unless the changes are those that have this id.")
    private String changesId = "";

    @Option(names = "--undo", description = "For apply: undoes one that was cut short.")
    private boolean undo;

    @Parameters(index = "0", paramLabel = "ACTION")
    private String action;

    @Parameters(index = "1..*", paramLabel = "NAME")
    private List<String> names = new ArrayList<>();

    private Sandboxes sandboxes;
    private SandboxLifecycle sandboxLifecycle;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if ((undo || !changesId.isEmpty()) && !action.equals("apply")) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "Only apply takes --id and --undo.");
        }
        Optional<RemoteServer> remote = url.server(flags);
        if (remote.isPresent()) {
            if (undo || !ownerId.isEmpty() || action.equals("forward")) {
                throw new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "--undo, --owner and forward work only on the server's machine. With --url, a port is opened by: bulkhead call sandbox action=preview");
            }
            return new RemoteSandboxCommand(remote.get(), json, spec.commandLine())
                    .run(new SandboxOperands(action, names), changesId);
        }
        try (Sandboxes opened = ServerFactory.sandboxes(flags.policy(), flags.stateDir())) {
            sandboxes = opened;
            sandboxLifecycle = sandboxes.lifecycle();
            switch (action) {
                case "diff" -> {
                    return new DiffCommand(sandboxLifecycle.reviews(), json, spec.commandLine())
                            .run(recorded(reviewed()), paths());
                }
                case "apply", "discard" -> perform(reviewed(), Map.of("paths", paths(), "id", changesId, "undo", undo));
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
                    String target = new FileCopy(sandboxLifecycle, name -> recorded(sandbox(name)))
                            .copy(operands("SOURCE", "TARGET").get(0), names.get(1));
                    json.print(spec.commandLine().getOut(), "Copied to " + target, Map.of("path", target));
                }
                case "shell" -> {
                    return shell(recorded(sandbox(operands("SANDBOX").get(0))));
                }
                case "forward" ->
                    forward(recorded(
                            sandbox(operands("SANDBOX", "[HOST-PORT:]PORT").get(0))));
                default -> throw new SandboxOperands(action, names).unknownAction();
            }
        }
        return 0;
    }

    private SandboxAddress reviewed() throws IOException {
        return sandbox(names.isEmpty() ? operands("SANDBOX", "[PATH...]").get(0) : names.get(0));
    }

    private List<String> paths() {
        return names.subList(1, names.size());
    }

    private List<String> operands(String... labels) {
        return new SandboxOperands(action, names).exactly(labels);
    }

    private void list() throws IOException {
        operands();
        List<SandboxStatus> sandboxes = sandboxLifecycle.sandboxes(Optional.empty());
        List<SandboxStatus> snapshots = sandboxLifecycle.snapshots(Optional.empty());
        List<String> lines = new ArrayList<>();
        for (SandboxStatus status : sandboxes) {
            lines.add(label(status) + "  " + StatusFormats.sandboxText(status, DefaultSandboxName.PLAIN));
            if (sandboxLifecycle.reviews().hasUnapplied(status.address())) {
                lines.add("  It has unapplied changes. See: bulkhead sandbox diff "
                        + status.address().name());
            }
        }
        snapshots.forEach(status -> lines.add(label(status) + "  " + StatusFormats.snapshotText(status)));
        json.print(
                spec.commandLine().getOut(),
                lines.isEmpty() ? "No sandboxes." : String.join("\n", lines),
                Map.of(
                        "sandboxes",
                                withOwners(
                                        sandboxes, status -> StatusFormats.sandbox(status, DefaultSandboxName.PLAIN)),
                        "snapshots", withOwners(snapshots, StatusFormats::snapshot)));
    }

    private static List<Map<String, Object>> withOwners(
            List<SandboxStatus> all, Function<SandboxStatus, Map<String, Object>> form) {
        List<Map<String, Object>> rows = new ArrayList<>();
        for (SandboxStatus status : all) {
            Map<String, Object> row = new LinkedHashMap<>(form.apply(status));
            row.put("owner", status.address().owner().id());
            row.put("tenant", status.address().owner().tenant());
            rows.add(row);
        }
        return rows;
    }

    private static String label(SandboxStatus status) {
        return status.address().owner().id().substring(0, SHORT_ID) + " ("
                + status.address().owner().tenant() + ")";
    }

    private void perform(SandboxAddress address, Map<String, Object> more) throws IOException, InterruptedException {
        OperatorClient operator = new OperatorClient(sandboxLifecycle);
        if (action.equals(SandboxAction.RESUME.id())
                && !operator.isHeld(address)
                && !address.owner().equals(localOwner())) {
            throw OperatorClient.notHeld(address);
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

    private int shell(SandboxAddress address) throws IOException, InterruptedException {
        Runtime.getRuntime().addShutdownHook(new Thread(sandboxes::close, "stop"));
        PrintWriter err = spec.commandLine().getErr();
        ShellConnection shell = new OperatorClient(sandboxLifecycle)
                .shell(address, address.owner().equals(localOwner()), note -> err.println("[" + note + "]"));
        return new InteractiveShell(shell, err).run();
    }

    private void forward(SandboxAddress address) throws IOException, InterruptedException {
        Runtime.getRuntime().addShutdownHook(new Thread(sandboxes::close, "stop"));
        new PortForward(
                        new OperatorClient(sandboxLifecycle),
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
    private SandboxAddress recorded(SandboxAddress address) {
        sandboxes.record(new AuditEvent(EventType.OPERATOR, address.scope())
                .with("action", action)
                .with("by", System.getProperty("user.name"))
                .with("via", "command line"));
        return address;
    }

    private Owner localOwner() {
        return new Owner(flags.localCaller().tenant(), flags.localCaller().user());
    }

    private SandboxAddress sandbox(String name) throws IOException {
        List<SandboxStatus> all = sandboxLifecycle.sandboxes(Optional.empty());
        return pick(
                all,
                "sandbox",
                DefaultSandbox.storedName(
                        name, ofOwner(all, ownerId), action.equals("delete") || action.equals("discard")));
    }

    private SandboxAddress toRestore(Owner owner, String name) throws IOException {
        List<SandboxStatus> running = sandboxLifecycle.sandboxes(Optional.of(owner)).stream()
                .filter(status -> DefaultSandbox.isRunning(status)
                        || status.address().name().text().equals(name))
                .toList();
        return new SandboxAddress(owner, new SandboxName(DefaultSandbox.storedName(name, running, true)));
    }

    private static List<SandboxStatus> ofOwner(List<SandboxStatus> all, String id) {
        return all.stream()
                .filter(status -> status.address().owner().id().startsWith(id))
                .toList();
    }

    private SandboxAddress snapshot(String name) throws IOException {
        return pick(sandboxLifecycle.snapshots(Optional.empty()), "snapshot", name);
    }

    private SandboxAddress pick(List<SandboxStatus> all, String kind, String name) {
        List<SandboxStatus> matches = all.stream()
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
