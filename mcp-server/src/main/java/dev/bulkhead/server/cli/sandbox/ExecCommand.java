package dev.bulkhead.server.cli.sandbox;

import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.RootCommand;
import dev.bulkhead.server.protocol.ToolResult;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

@Command(name = "exec", description = "Runs code in a microVM, and ends with its exit code.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class ExecCommand implements Callable<Integer> {
    @ParentCommand
    private RootCommand root;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private UrlFlag url;

    @Parameters(paramLabel = "CODE", description = "The code, as one argument.")
    private String code;

    @Option(
            names = "--language",
            paramLabel = "NAME",
            description = "bash, python or javascript. Default: ${DEFAULT-VALUE}.")
    private String language = "bash";

    @Option(names = "--sandbox", paramLabel = "NAME", description = "Default: ${DEFAULT-VALUE}.")
    private String sandbox = "cli";

    @Override
    public Integer call() throws IOException, InterruptedException {
        ToolResult last = new TerminalClient(
                        root.servers, flags, url, spec.commandLine().getErr())
                .run(
                        "execute",
                        Map.of("code", code, "language", language, "sandbox", sandbox),
                        (result, isLast) -> print(result));
        return last.structured().get("exit_code") instanceof Integer exitCode ? exitCode : 1;
    }

    private void print(ToolResult result) {
        PrintWriter out = spec.commandLine().getOut();
        PrintWriter err = spec.commandLine().getErr();
        if (result.isError()) {
            err.println("bulkhead: " + result.text());
            return;
        }
        out.print(result.structured().get("stdout"));
        out.flush();
        err.print(result.structured().get("stderr"));
        if (result.structured().get("notes") instanceof List<?> notes) {
            String job = String.valueOf(result.structured().getOrDefault("job", "\0"));
            notes.stream()
                    .filter(note -> !note.toString().contains(job))
                    .forEach(note -> err.println("[" + note + "]"));
        }
        err.flush();
    }
}
