package dev.bulkhead.server.cli.serve;

import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.MetricsToken;
import dev.bulkhead.server.auth.ServerToken;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.RootCommand;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.e2b.E2bServer;
import dev.bulkhead.server.e2b.E2bSettings;
import dev.bulkhead.server.http.GracefulShutdown;
import dev.bulkhead.server.http.HttpSettings;
import dev.bulkhead.server.http.HttpTransport;
import dev.bulkhead.server.http.OAuthSettings;
import dev.bulkhead.server.http.Tls;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.rpc.McpService;
import dev.bulkhead.server.tools.Tools;
import dev.bulkhead.server.transfer.Links;
import java.io.PrintWriter;
import java.net.URI;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

@Command(
        name = "serve",
        description = "Serves MCP over HTTP: Streamable HTTP at /mcp, legacy SSE at /sse, the console at /.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class ServeCommand implements Callable<Integer> {
    static final String DEFAULT_HOST = "127.0.0.1";
    static final int DEFAULT_PORT = 7411;

    @ParentCommand
    private RootCommand root;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private ListenFlags listen;

    @Mixin
    private E2bFlags e2b;

    @ArgGroup(exclusive = false, heading = "%nOAuth:%n")
    private @Nullable OAuthFlags oauth;

    @Option(
            names = "--stop-timeout",
            paramLabel = "TIME",
            description = "How long calls may go on after SIGTERM. Default: ${DEFAULT-VALUE}.")
    private String stopTimeout = "10s";

    @Override
    public Integer call() throws InterruptedException {
        // Getting ready can take minutes, so whatever can fail quickly comes first.
        Duration patience = patience();
        Optional<Tls> tls = listen.tls();
        HttpTransport.checkAddress(listen.host, listen.port);
        Optional<E2bSettings> e2bSettings = e2b.settings(listen);
        ServerToken token = ServerToken.load(System.getenv(), flags.stateDir());
        HttpSettings settings = settings(tls, token);
        ToolProvider toolProvider = root.servers.toolProvider(flags, ServerFactory.Use.HTTP);
        Optional<Tools> tools = toolProvider instanceof Tools own ? Optional.of(own) : Optional.empty();
        McpService service = new McpService(toolProvider);
        try (GracefulShutdown stop = new GracefulShutdown(service, patience)) {
            Runtime.getRuntime().addShutdownHook(new Thread(stop::close, "stop"));
            Optional<E2bServer> e2bServer =
                    e2bSettings.map(given -> new E2bServer(given, settings, tools.orElseThrow(), stop));
            root.servers.getReady(toolProvider, spec.commandLine().getErr());
            return HttpTransport.run(settings, service, tools, stop, port -> {
                Links.Site site = listen.site(tls, port);
                tools.ifPresent(own -> own.links().serveAt(() -> site));
                announce(settings, port, token, e2bServer.map(E2bServer::listen));
            });
        }
    }

    private Duration patience() {
        try {
            return Durations.parse(stopTimeout);
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "--stop-timeout: " + e.getMessage() + ".", e);
        }
    }

    private HttpSettings settings(Optional<Tls> tls, ServerToken token) {
        Optional<OAuthSettings> provider = Optional.ofNullable(oauth).map(OAuthFlags::settings);
        Optional<URI> origin = listen.knownOrigin(tls);
        if (provider.isPresent() && origin.isEmpty()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "Access tokens are issued for one address, so OAuth needs to know this server's. Give --public-url.");
        }
        return new HttpSettings(
                listen.host,
                listen.port,
                listen.otherNames(tls),
                tls,
                origin,
                listen.previewHost(),
                provider,
                new Authenticator(token, flags.stateDir(), InstantSource.system()),
                MetricsToken.load(System.getenv()));
    }

    private void announce(HttpSettings settings, int port, ServerToken token, Optional<Integer> e2bPort) {
        if (settings.tls().isEmpty() && listen.isBeyondLoopback()) {
            spec.commandLine()
                    .getErr()
                    .println("Warning: other machines can reach this server, and plain HTTP shows tokens to the"
                            + " network. Let only a proxy that ends TLS reach it.");
        }
        URI base = listen.origin(settings.tls(), port);
        PrintWriter out = spec.commandLine().getOut();
        out.print("""
                Bulkhead is ready.
                  URL:        %1$s/mcp
                  Legacy SSE: %1$s/sse
                  Console:    %1$s/
                  Token:      %2$s
                %4$sSettings for Claude Code's .mcp.json:
                %3$s
                For other clients: bulkhead client-config NAME --url %1$s/mcp
                """.formatted(
                base,
                token.printable().orElse("the value of " + ServerToken.VARIABLE),
                KnownClient.CLAUDE_CODE.overHttp(base + "/mcp", token.printable()),
                settings.oauth()
                                .map(provider -> "  OAuth:      " + provider.issuer() + "\n")
                                .orElse("")
                        + e2bPort.map(own -> E2bFlags.advice(listen.ownOrigin(settings.tls(), own), token.printable()))
                                .orElse("")));
        out.flush();
    }
}
