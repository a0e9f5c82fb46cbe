package dev.bulkhead.server.cli.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.hosted.HostedServerState;
import dev.bulkhead.server.hosted.HostedServers;
import dev.bulkhead.server.hosted.PinDifference;
import dev.bulkhead.server.hosted.ServerHosting;
import java.io.Console;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "accept",
        description = "Shows how hosted servers' tools have changed, and lets clients have them again.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class PolicyAcceptCommand implements Callable<Integer> {
    private static final int DIGEST_SHOWN = 16;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private JsonFlag json;

    @Parameters(paramLabel = "SERVER", description = "Default: every server of the policy.")
    private List<String> names = new ArrayList<>();

    @Option(names = "--dry-run", description = "Only shows the changes, and ends with 1 if there are any.")
    private boolean dryRun;

    @Option(
            names = "--tool",
            paramLabel = "NAME",
            description = "Only this tool, by the server's own name. May be repeated.")
    private List<String> tools = new ArrayList<>();

    @Option(
            names = "--expect",
            paramLabel = "DIGEST",
            description = "Accepts only if the changes are those that --dry-run showed.")
    private @Nullable String expected;

    @Override
    public Integer call() throws IOException, InterruptedException {
        Policy policy = flags.policy();
        ServerFactory.checkMounts(policy, flags.stateDir());
        try (Sandboxes sandboxes = ServerFactory.sandboxes(policy, flags.stateDir());
                HostedServers servers = new HostedServers(ServerHosting.of(sandboxes.runtime(), sandboxes))) {
            Map<HostedServerState, List<PinDifference>> changes = new LinkedHashMap<>();
            boolean failed = false;
            for (HostedServerState server : chosen(servers.all())) {
                try {
                    changes.put(
                            server,
                            server.changes(spec.commandLine().getErr()::println).stream()
                                    .filter(change -> tools.isEmpty() || tools.contains(change.tool()))
                                    .toList());
                } catch (Fault fault) {
                    spec.commandLine().getErr().println(server.problem(fault));
                    failed = true;
                }
            }
            changes.values().removeIf(List::isEmpty);
            for (String tool : tools) {
                if (changes.values().stream()
                        .flatMap(List::stream)
                        .noneMatch(change -> change.tool().equals(tool))) {
                    throw new Fault(
                            Fault.Code.NOT_FOUND,
                            "No change to a tool " + tool
                                    + " waits, and nothing was accepted. --tool takes the server's own name for it, as --dry-run shows.");
                }
            }
            return decide(changes) && !failed ? 0 : 1;
        }
    }

    private List<HostedServerState> chosen(List<HostedServerState> all) {
        List<String> known =
                all.stream().map(server -> server.server().name().id()).toList();
        if (known.isEmpty() || !known.containsAll(names)) {
            throw new Fault(
                    Fault.Code.NOT_FOUND,
                    known.isEmpty()
                            ? "This policy has no hosted server. Name the policy that has it with --policy, be that a tenant's."
                            : "This policy's servers are " + String.join(", ", known)
                                    + ". Name some of those, or none for all.");
        }
        return all.stream()
                .filter(server ->
                        names.isEmpty() || names.contains(server.server().name().id()))
                .toList();
    }

    /** Returns whether nothing is left to accept. */
    private boolean decide(Map<HostedServerState, List<PinDifference>> changes)
            throws IOException, InterruptedException {
        List<Map<String, Object>> fields = new ArrayList<>();
        StringBuilder text = new StringBuilder();
        changes.forEach((server, list) -> list.forEach(change -> {
            String name = server.server().name().id();
            text.append(name + ": " + change.tool() + " (" + change.kind() + ")\n");
            change.lines().forEach(line -> text.append("  ").append(line).append('\n'));
            fields.add(Map.of(
                    "server", name, "tool", change.tool(), "change", change.kind(), "difference", change.lines()));
        }));
        String digest = Hashes.of(text.toString().getBytes(UTF_8));
        String shown = digest.substring(0, DIGEST_SHOWN);
        if (!json.wanted()) {
            json.print(spec.commandLine().getOut(), text.toString(), Map.of());
        }
        boolean unexpected = expected != null && !expected.equals(shown);
        boolean accept = !changes.isEmpty() && !dryRun && !unexpected && isConfirmed();
        if (accept) {
            for (Map.Entry<HostedServerState, List<PinDifference>> entry : changes.entrySet()) {
                entry.getKey().accept(entry.getValue(), digest);
            }
        }
        String outcome = changes.isEmpty()
                ? "No tool waits to be accepted."
                : accept
                        ? "Accepted. Running servers offer these tools at once."
                        : (unexpected ? "These are not the changes that were expected. " : "")
                                + "Nothing was accepted. To accept just these changes, give --expect " + shown
                                + " without --dry-run.";
        json.print(
                spec.commandLine().getOut(), outcome, Map.of("accepted", accept, "digest", shown, "changes", fields));
        return accept || changes.isEmpty();
    }

    /** Asks only a person at a terminal who has not seen the changes yet. */
    @SuppressWarnings("SystemConsoleNull") // It is null on 17 and on 25.
    private boolean isConfirmed() {
        Console console = System.console();
        if (expected != null || json.wanted() || console == null || !isTerminal(console)) {
            return true;
        }
        return String.valueOf(console.readLine("Accept? [y/N] ")).strip().matches("(?i)y|yes");
    }

    /** Some JDKs from 22 on give a console for a pipe too, and only those have the method that tells. */
    private static boolean isTerminal(Console console) {
        try {
            return Boolean.TRUE.equals(Console.class.getMethod("isTerminal").invoke(console));
        } catch (ReflectiveOperationException e) {
            return true;
        }
    }
}
