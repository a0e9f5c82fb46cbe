package dev.bulkhead.server.cli.common;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.explain.SecretWarnings;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.runtime.tenant.Preflight;
import dev.bulkhead.server.gate.Gate;
import dev.bulkhead.server.hosted.HostedServers;
import dev.bulkhead.server.hosted.ServerHosting;
import dev.bulkhead.server.operator.OperatorSockets;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.tools.Tools;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The one place where commands get their tools. Tests of the transports put in their own by a subclass. */
public class ServerFactory {
    private static final Duration AFTER_TOOL_LIST = Duration.ofMillis(500);

    /** Which command the tools are for. */
    public enum Use {
        STDIO,
        HTTP,
        TERMINAL
    }

    /** Must return at once and start no VM, since a client is waiting for the tool list. */
    public ToolProvider toolProvider(CommonFlags flags, Use use) {
        Path stateDir = flags.stateDir();
        PolicySet policies = PolicySet.load(flags.policy());
        checkMounts(policies, stateDir).forEach(warning -> System.err.println("Warning: " + warning));
        OperatorSockets operators = new OperatorSockets();
        Sandboxes sandboxes = new Sandboxes(policies, locations(stateDir), operators);
        Tools tools = use == Use.STDIO ? Tools.withOwnDefault(sandboxes) : Tools.lasting(sandboxes);
        operators.serveShells(tools.gate(), sandboxes);
        PolicyWatcher watcher = new PolicyWatcher(
                () -> {
                    PolicySet fresh = PolicySet.load(flags.policy());
                    checkMounts(fresh, stateDir);
                    return fresh;
                },
                tools);
        tools.beforeClose(watcher::close);
        watcher.start();
        if (use == Use.STDIO) {
            SecretWarnings.unsetIn(
                            System.getenv(), policies.of(flags.localCaller().tenant()))
                    .forEach(warning -> System.err.println("Warning: " + warning));
            var unused =
                    Threads.after("host-check", AFTER_TOOL_LIST, () -> Preflight.checkHostAhead(sandboxes.runtime()));
        }
        return tools;
    }

    /** What {@code serve} does before it listens, to the tools that {@link #toolProvider} made. Returns whether all are ready. */
    public boolean getReady(ToolProvider toolProvider, PrintWriter progress) throws InterruptedException {
        Sandboxes sandboxes = ((Tools) toolProvider).sandboxes();
        try {
            for (String tenant : sandboxes.policies().tenants().keySet()) {
                warnOfSecrets(sandboxes.runtime(tenant), progress);
                Preflight.prepare(sandboxes.runtime(tenant), progress::println);
                Preflight.fillPool(sandboxes.runtime(tenant));
            }
            warnOfSecrets(sandboxes.runtime(), progress);
            progress.println(Preflight.prove(sandboxes.runtime(), progress::println));
            Preflight.fillPool(sandboxes.runtime());
            return getOwnToolsReady(sandboxes, progress);
        } catch (IOException e) {
            throw Fault.storage(e);
        }
    }

    /** Installs the policies' own tools and lists their servers. One that fails is warned of, and hinders no other. */
    private static boolean getOwnToolsReady(Sandboxes sandboxes, PrintWriter progress)
            throws IOException, InterruptedException {
        Set<PolicyRuntime> runtimes = new LinkedHashSet<>(List.of(sandboxes.runtime()));
        sandboxes.policies().tenants().keySet().forEach(tenant -> runtimes.add(sandboxes.runtime(tenant)));
        List<String> problems = new ArrayList<>();
        for (PolicyRuntime runtime : runtimes) {
            for (ToolName tool : runtime.policy().customTools().keySet()) {
                try {
                    if (runtime.policy().tool(tool).enabled()) {
                        runtime.toolImages().await(tool, progress::println);
                    }
                } catch (Fault fault) {
                    problems.add(runtime.redaction().apply(fault.getMessage()));
                }
            }
            try (HostedServers servers = new HostedServers(ServerHosting.of(runtime, sandboxes))) {
                problems.addAll(servers.getReady(progress::println));
            }
        }
        problems.forEach(problem -> progress.println("Warning: " + problem));
        return problems.isEmpty();
    }

    private static void warnOfSecrets(PolicyRuntime runtime, PrintWriter progress) {
        runtime.secrets().problems().forEach(problem -> progress.println("Warning: " + problem));
    }

    public static Sandboxes sandboxes(Policy policy, Path stateDir) {
        OperatorSockets operators = new OperatorSockets();
        Sandboxes sandboxes = new Sandboxes(PolicySet.load(policy), locations(stateDir), operators);
        operators.serveShells(new Gate(sandboxes), sandboxes);
        return sandboxes;
    }

    /** Refuses mounts that cannot be used, the tenants' too, and returns warnings about the others. */
    public static List<String> checkMounts(Policy policy, Path stateDir) {
        return checkMounts(PolicySet.load(policy), stateDir);
    }

    private static List<String> checkMounts(PolicySet policies, Path stateDir) {
        try {
            List<String> warnings = new ArrayList<>();
            for (Policy policy : policies.all()) {
                warnings.addAll(locations(stateDir).hostMounts(policy, policies).check());
            }
            return warnings;
        } catch (IOException e) {
            throw Fault.storage(e);
        }
    }

    public static Locations locations(Path stateDir) {
        List<Path> installation = new ArrayList<>(List.of(Path.of(System.getProperty("java.home"))));
        String home = System.getProperty("bulkhead.home");
        if (home != null) {
            installation.add(Path.of(home));
        }
        for (String entry : System.getProperty("java.class.path", "").split(":", -1)) {
            Path jar = Path.of(entry).toAbsolutePath();
            // The libraries lie beside the main jar.
            if (entry.endsWith(".jar") && jar.getParent() != null) {
                installation.add(jar.getParent());
            }
        }
        return new Locations(
                stateDir, CommonFlags.xdgFolder(System.getenv(), "XDG_CACHE_HOME", ".cache"), installation);
    }
}
