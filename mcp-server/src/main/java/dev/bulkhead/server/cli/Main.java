package dev.bulkhead.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.PolicyException;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.rpc.Product;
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
        name = Product.NAME,
        description = "An MCP server that runs each tool in its own microVM.",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        versionProvider = Main.Version.class)
public final class Main {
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

    final Wiring wiring;

    private Main(Wiring wiring) {
        this.wiring = wiring;
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.exit(run(new Wiring(), arguments));
    }

    static int run(Wiring wiring, String... arguments) throws InterruptedException {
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
                return StdioCommand.serve(wiring, ofClient.get());
            } catch (Fault | PolicyException e) {
                System.err.println("bulkhead: " + e.getMessage());
                return CommandLine.ExitCode.SOFTWARE;
            }
        }
        return commandLine(wiring, arguments)
                .setOut(new PrintWriter(ConsoleOutput.out(), true, UTF_8))
                .setErr(new PrintWriter(System.err, true, UTF_8))
                .execute(arguments);
    }

    /** Has only the command that the arguments name, if they do, since reading all the others' flags slows each start. */
    static CommandLine commandLine(Wiring wiring, String... arguments) {
        CommandLine command = new CommandLine(new Main(wiring));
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
            return new String[] {Product.NAME + " " + Product.VERSION};
        }
    }
}
