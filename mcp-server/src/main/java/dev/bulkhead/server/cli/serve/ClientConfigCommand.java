package dev.bulkhead.server.cli.serve;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.ServerToken;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.http.WebAddress;
import dev.bulkhead.server.rpc.ServerInfo;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "client-config", description = "Prints the settings that add Bulkhead to an MCP client.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class ClientConfigCommand implements Runnable {
    private static final String DEFAULT_URL =
            "http://" + ServeCommand.DEFAULT_HOST + ":" + ServeCommand.DEFAULT_PORT + "/mcp";

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Parameters(paramLabel = "NAME", description = "claude-code, claude-desktop, cursor, vscode or codex.")
    private String name;

    @Option(
            names = "--project",
            paramLabel = "DIR",
            description = "Sets up a coding agent: DIR under review at /workspace, the policy coding-agent unless"
                    + " another is given, and the toolchain that DIR's files call for.")
    private @Nullable String project;

    @Option(names = "--http", description = "Connects to 'bulkhead serve' at " + DEFAULT_URL + ", not over stdio.")
    private boolean http;

    @Option(names = "--url", paramLabel = "URL", description = "As --http, at this address.")
    private @Nullable String url;

    @Option(
            names = "--token-from-env",
            description = "Over HTTP, the client reads its token from " + ServerToken.VARIABLE
                    + ". Default: the settings hold the server's own.")
    private boolean tokenFromEnvironment;

    @Option(names = "--oauth", description = "Over HTTP, the client logs in at the server's OAuth provider.")
    private boolean oauth;

    @Override
    public void run() {
        KnownClient client = KnownClient.named(name);
        if (project != null) {
            addProject(CommonFlags.absolute(project));
        }
        String settings = http || url != null || oauth || tokenFromEnvironment ? overHttp(client) : overStdio(client);
        spec.commandLine().getErr().println("Add this to " + client.settingsFile + ":");
        spec.commandLine().getOut().println(settings);
    }

    /** The settings name the toolchain, so that no file that the project gains later can turn a registry on. */
    private void addProject(Path folder) {
        List<ProjectToolchains.Found> found = ProjectToolchains.in(folder);
        if (flags.toolchain().isEmpty() && !found.isEmpty()) {
            String chosen = found.get(0).toolchain().template();
            spec.commandLine()
                    .getErr()
                    .println("Chose the toolchain " + chosen + " for "
                            + found.get(0).file() + "; --toolchain chooses"
                            + " another. To build it now and not at the first call: bulkhead template build " + chosen);
        }
        flags.addProject(folder, found.stream().findFirst().map(ProjectToolchains.Found::toolchain));
    }

    private String overStdio(KnownClient client) {
        if (!flags.setsPolicyOrMounts()) {
            spec.commandLine()
                    .getErr()
                    .println("These settings give the model none of your files. For a coding agent whose changes you"
                            + " review, run: bulkhead client-config " + name + " --project .");
        }
        // A mistake is easier to see here than in a client's log.
        Policy policy = PolicySet.load(flags.policy()).of(flags.localCaller().tenant());
        ServerVariables variables = ServerVariables.of(policy, System.getenv());
        client.adviceOn(variables).ifPresent(spec.commandLine().getErr()::println);
        List<String> arguments = new ArrayList<>(List.of("stdio"));
        arguments.addAll(flags.asArguments());
        String home = System.getProperty("bulkhead.home");
        return client.overStdio(
                home == null ? ServerInfo.NAME : Path.of(home, ServerInfo.NAME).toString(), arguments, variables);
    }

    private String overHttp(KnownClient client) {
        if (flags.setsPolicyOrMounts()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "Over HTTP the server sets the policy and the mounts. Give those flags to 'bulkhead serve'.");
        }
        if (oauth && tokenFromEnvironment) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "Give --oauth or --token-from-env, not both.");
        }
        String address = url == null ? DEFAULT_URL : url;
        if (!WebAddress.isPrivateInTransit(WebAddress.parse("--url", address))) {
            spec.commandLine().getErr().println("Warning: plain HTTP shows the token to the network. Use https.");
        }
        if (oauth) {
            return client.overOAuth(address);
        }
        return client.overHttp(
                address,
                tokenFromEnvironment
                        ? Optional.empty()
                        : ServerToken.load(System.getenv(), flags.stateDir()).printable());
    }
}
