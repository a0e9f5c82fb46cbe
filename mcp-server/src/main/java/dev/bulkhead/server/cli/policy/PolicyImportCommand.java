package dev.bulkhead.server.cli.policy;

import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.importing.PolicyImport;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "import", description = "Turns the MCP servers in a client's settings into policy entries.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class PolicyImportCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Mixin
    @SuppressWarnings("UnusedVariable") // Every command takes them.
    private CommonFlags flags;

    @Mixin
    private JsonFlag json;

    @Parameters(paramLabel = "FILE", description = "A client's settings: JSON, or Codex's config.toml.")
    private Path file;

    @Override
    public Integer call() throws IOException {
        PolicyImport result = PolicyImport.from(file);
        json.print(spec.commandLine().getOut(), result.policy(), result);
        PrintWriter err = spec.commandLine().getErr();
        err.println("Imported " + result.imported().size() + " of "
                + (result.imported().size() + result.skipped().size())
                + " servers, with no network and no files. The policy's comments say what to add.");
        if (!result.variables().isEmpty()) {
            err.println("Set where Bulkhead starts: " + String.join(", ", result.variables()));
        }
        err.flush();
        return result.imported().isEmpty() ? 1 : 0;
    }
}
