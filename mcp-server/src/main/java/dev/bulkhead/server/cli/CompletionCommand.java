package dev.bulkhead.server.cli;

import dev.bulkhead.server.rpc.Product;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

@Command(name = "completion", description = "Prints a script that completes commands and flags in bash.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class CompletionCommand implements Runnable {
    @ParentCommand
    private Main main;

    @Spec
    private CommandSpec spec;

    @Override
    public void run() {
        // The command line that is running holds only this command.
        spec.commandLine().getOut().println(AutoComplete.bash(Product.NAME, Main.commandLine(main.wiring)));
    }
}
