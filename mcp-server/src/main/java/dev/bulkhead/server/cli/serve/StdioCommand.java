package dev.bulkhead.server.cli.serve;

import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.RootCommand;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.http.LoopbackLinks;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.rpc.McpService;
import dev.bulkhead.server.stdio.StdioTransport;
import dev.bulkhead.server.tools.Tools;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.ParentCommand;

@Command(name = "stdio", description = "Serves one MCP client on stdin and stdout.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class StdioCommand implements Callable<Integer> {
    @ParentCommand
    private RootCommand root;

    @Mixin
    private CommonFlags flags;

    @Override
    public Integer call() throws InterruptedException {
        return serve(root.servers, flags);
    }

    public static int serve(ServerFactory factory, CommonFlags flags) throws InterruptedException {
        ToolProvider toolProvider = factory.toolProvider(flags, ServerFactory.Use.STDIO);
        if (toolProvider instanceof Tools tools) {
            tools.links().serveAt(new LoopbackLinks(tools));
        }
        try (McpService service = new McpService(toolProvider)) {
            Runtime.getRuntime().addShutdownHook(new Thread(service::close, "stop"));
            StdioTransport.run(
                    service.open(flags.localCaller()),
                    new FileInputStream(FileDescriptor.in),
                    new FileOutputStream(FileDescriptor.out));
        }
        return 0;
    }
}
