package dev.bulkhead.server.cli;

import dev.bulkhead.server.cli.common.RootCommand;
import dev.bulkhead.server.rpc.ServerInfo;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

@Command(name = "completion", description = "Prints a script that completes commands and flags in bash.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class CompletionCommand implements Runnable {
    @ParentCommand
    private RootCommand root;

    @Spec
    private CommandSpec spec;

    @Override
    public void run() {
        // The command line that is running holds only this command.
        spec.commandLine().getOut().println(AutoComplete.bash(ServerInfo.NAME, Main.commandLine(root.servers)));
    }
}
