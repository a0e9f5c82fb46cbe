package dev.bulkhead.server.cli;

import dev.bulkhead.server.rpc.McpService;
import dev.bulkhead.server.stdio.StdioTransport;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.ParentCommand;

@Command(name = "stdio", description = "Serves one MCP client on stdin and stdout.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class StdioCommand implements Callable<Integer> {
    @ParentCommand
    private Main main;

    @Mixin
    private CommonFlags flags;

    @Override
    public Integer call() throws InterruptedException {
        return serve(main.wiring, flags);
    }

    static int serve(Wiring wiring, CommonFlags flags) throws InterruptedException {
        try (McpService service = new McpService(wiring.toolbox(flags, Wiring.Use.STDIO))) {
            Runtime.getRuntime().addShutdownHook(new Thread(service::close, "stop"));
            StdioTransport.run(
                    service.open(flags.localCaller()),
                    new FileInputStream(FileDescriptor.in),
                    new FileOutputStream(FileDescriptor.out));
        }
        return 0;
    }
}
