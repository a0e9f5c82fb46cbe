package dev.bulkhead.server.cli;

import dev.bulkhead.server.auth.ServerToken;
import dev.bulkhead.server.http.HttpSettings;
import dev.bulkhead.server.http.HttpTransport;
import dev.bulkhead.server.protocol.Toolbox;
import dev.bulkhead.server.rpc.McpService;
import io.netty.util.NetUtil;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

@Command(name = "serve", description = "Serves MCP over HTTP: Streamable HTTP at /mcp, legacy SSE at /sse.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ServeCommand implements Callable<Integer> {
    static final String DEFAULT_HOST = "127.0.0.1";
    static final int DEFAULT_PORT = 7411;

    @ParentCommand
    private Main main;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Option(names = "--host", paramLabel = "ADDRESS", description = "Where to listen. Default: ${DEFAULT-VALUE}.")
    private String host = DEFAULT_HOST;

    @Option(names = "--port", paramLabel = "N", description = "0 takes any free port. Default: ${DEFAULT-VALUE}.")
    private int port = DEFAULT_PORT;

    @Option(
            names = "--allow-host",
            paramLabel = "NAME",
            description = "Another name by which clients reach this server, without a port. May be repeated.")
    private List<String> otherNames = new ArrayList<>();

    @Override
    public Integer call() throws InterruptedException {
        // Getting ready can take minutes, so whatever can fail quickly comes first.
        HttpTransport.checkAddress(host, port);
        ServerToken token = ServerToken.load(System.getenv(), flags.stateDir());
        Toolbox toolbox = main.wiring.toolbox(flags, Wiring.Use.HTTP);
        try (McpService service = new McpService(toolbox)) {
            Runtime.getRuntime().addShutdownHook(new Thread(service::close, "stop"));
            main.wiring.getReady(toolbox, spec.commandLine().getErr());
            return HttpTransport.run(
                    new HttpSettings(host, port, otherNames, token), service, actual -> announce(actual, token));
        }
    }

    private void announce(int actualPort, ServerToken token) {
        InetAddress address = new InetSocketAddress(host, actualPort).getAddress();
        if (!address.isLoopbackAddress()) {
            spec.commandLine()
                    .getErr()
                    .println("Warning: other machines can reach this server, and plain HTTP shows the token to the"
                            + " network. Put a TLS proxy or a tunnel in front of it.");
        }
        String base = "http://"
                + NetUtil.toSocketAddressString(address.isAnyLocalAddress() ? DEFAULT_HOST : host, actualPort);
        PrintWriter out = spec.commandLine().getOut();
        out.print("""
                Bulkhead is ready.

                  URL:        %1$s/mcp
                  Legacy SSE: %1$s/sse
                  Token:      %2$s

                Settings for Claude Code's .mcp.json:

                %3$s

                For other clients: bulkhead client-config NAME --url %1$s/mcp
                """.formatted(
                        base,
                        token.printable().orElse("the value of " + ServerToken.VARIABLE),
                        Client.CLAUDE_CODE.overHttp(base + "/mcp", token.printable())));
        out.flush();
    }
}
