package dev.bulkhead.server.cli.setup;

import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.RootCommand;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.protocol.ToolProvider;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

@Command(
        name = "setup",
        description = "Gets the policy's templates and own tools ready ahead of time, and tries a microVM.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class SetupCommand implements Callable<Integer> {
    @ParentCommand
    private RootCommand root;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Override
    public Integer call() throws InterruptedException {
        try (ToolProvider toolProvider = root.servers.toolProvider(flags, ServerFactory.Use.TERMINAL)) {
            return root.servers.getReady(toolProvider, spec.commandLine().getErr()) ? 0 : 1;
        }
    }
}
