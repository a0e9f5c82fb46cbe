package dev.bulkhead.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.cli.audit.AuditCommand;
import dev.bulkhead.server.cli.audit.UsageCommand;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.ConsoleOutput;
import dev.bulkhead.server.cli.common.Logging;
import dev.bulkhead.server.cli.common.RootCommand;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.cli.policy.PolicyCommand;
import dev.bulkhead.server.cli.sandbox.CallCommand;
import dev.bulkhead.server.cli.sandbox.ExecCommand;
import dev.bulkhead.server.cli.sandbox.SandboxCommand;
import dev.bulkhead.server.cli.serve.ClientConfigCommand;
import dev.bulkhead.server.cli.serve.ServeCommand;
import dev.bulkhead.server.cli.serve.StdioCommand;
import dev.bulkhead.server.cli.serve.TokenCommand;
import dev.bulkhead.server.cli.setup.DoctorCommand;
import dev.bulkhead.server.cli.setup.SetupCommand;
import dev.bulkhead.server.cli.setup.TemplateCommand;
import dev.bulkhead.server.rpc.ServerInfo;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point. It is a plain main class, so that only {@code serve} pays for starting Quarkus. */
@Command(
        name = ServerInfo.NAME,
        description = "An MCP server that runs each tool in its own microVM.",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        versionProvider = Main.Version.class)
public final class Main extends RootCommand {
    private static final List<Class<?>> COMMANDS = List.of(
            ServeCommand.class,
            StdioCommand.class,
            ExecCommand.class,
            CallCommand.class,
            SetupCommand.class,
            DoctorCommand.class,
            ClientConfigCommand.class,
            PolicyCommand.class,
            TemplateCommand.class,
            SandboxCommand.class,
            TokenCommand.class,
            AuditCommand.class,
            UsageCommand.class,
            CompletionCommand.class);

    private Main(ServerFactory factory) {
        super(factory);
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.exit(run(new ServerFactory(), arguments));
    }

    static int run(ServerFactory factory, String... arguments) throws InterruptedException {
        // Stdout is for a command's result, by its CommandLine's writer. A library's stray print must not reach it.
        System.setErr(ConsoleOutput.err());
        System.setOut(System.err);
        Logging.toStderr();
        // picocli's classes are too old for the JVM's class archive, and would take half of the time that a client
        // waits.
        Optional<CommonFlags> ofClient = arguments.length > 0 && arguments[0].equals("stdio")
                ? CommonFlags.ofPairs(List.of(arguments).subList(1, arguments.length))
                : Optional.empty();
        if (ofClient.isPresent()) {
            try {
                return StdioCommand.serve(factory, ofClient.get());
            } catch (Fault | PolicyException e) {
                System.err.println("bulkhead: " + e.getMessage());
                return CommandLine.ExitCode.SOFTWARE;
            }
        }
        return commandLine(factory, arguments)
                .setOut(new PrintWriter(ConsoleOutput.out(), true, UTF_8))
                .setErr(new PrintWriter(System.err, true, UTF_8))
                .execute(arguments);
    }

    /** Has only the command that the arguments name, if they do, since reading all the others' flags slows each start. */
    static CommandLine commandLine(ServerFactory factory, String... arguments) {
        CommandLine command = new CommandLine(new Main(factory));
        List<Class<?>> named = COMMANDS.stream()
                .filter(type -> arguments.length > 0
                        && type.getAnnotation(Command.class).name().equals(arguments[0]))
                .toList();
        for (Class<?> type : named.isEmpty() ? COMMANDS : named) {
            command.addSubcommand(type);
        }
        // Set here, since subcommands would inherit it from the annotation. The launcher runs these by itself.
        command.getCommandSpec().usageMessage().footer("In a checkout, also: test, bench, package");
        return command
                // An argument that starts with @ is text, not the name of a file of arguments.
                .setExpandAtFiles(false)
                // A terminal is sent no escape codes, and so no colours.
                .setColorScheme(CommandLine.Help.defaultColorScheme(CommandLine.Help.Ansi.OFF))
                .setParameterExceptionHandler(Main::reportUsage)
                .setExecutionExceptionHandler(Main::reportFailure);
    }

    private static int reportUsage(ParameterException e, String[] arguments) {
        CommandLine command = e.getCommandLine();
        PrintWriter err = command.getErr();
        err.println("bulkhead: " + e.getMessage());
        UnmatchedArgumentException.printSuggestions(e, err);
        if (command.getSubcommands().isEmpty()) {
            err.println("See: " + command.getCommandSpec().qualifiedName() + " --help");
        } else {
            command.usage(err);
        }
        return CommandLine.ExitCode.USAGE;
    }

    private static int reportFailure(Exception e, CommandLine command, ParseResult parsed) throws Exception {
        if (e instanceof Fault || e instanceof PolicyException) {
            command.getErr().println("bulkhead: " + e.getMessage());
            return CommandLine.ExitCode.SOFTWARE;
        }
        if (e instanceof IOException failure) {
            return reportFailure(Fault.storage(failure), command, parsed);
        }
        throw e;
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {ServerInfo.NAME + " " + ServerInfo.VERSION};
        }
    }
}
