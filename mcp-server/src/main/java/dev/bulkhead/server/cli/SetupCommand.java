package dev.bulkhead.server.cli;

import dev.bulkhead.server.protocol.Toolbox;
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
final class SetupCommand implements Callable<Integer> {
    @ParentCommand
    private Main main;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Override
    public Integer call() throws InterruptedException {
        try (Toolbox toolbox = main.wiring.toolbox(flags, Wiring.Use.TERMINAL)) {
            return main.wiring.getReady(toolbox, spec.commandLine().getErr()) ? 0 : 1;
        }
    }
}
