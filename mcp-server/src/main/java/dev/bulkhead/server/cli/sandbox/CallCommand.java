package dev.bulkhead.server.cli.sandbox;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.RootCommand;
import dev.bulkhead.server.protocol.ToolResult;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

@Command(name = "call", description = "Makes one tool call, in the sandbox cli unless another is named.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class CallCommand implements Callable<Integer> {
    @ParentCommand
    private RootCommand root;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private UrlFlag url;

    @Mixin
    private JsonFlag json;

    @Parameters(index = "0", paramLabel = "TOOL")
    private String tool;

    @Parameters(index = "1..*", paramLabel = "KEY=VALUE", description = "An argument. Repeat a key to give a list.")
    private List<String> pairs = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Map<String, Object> arguments = arguments();
        ToolResult last = new TerminalClient(
                        root.servers, flags, url, spec.commandLine().getErr())
                .run(tool, arguments, this::print);
        return last.isError() ? 1 : 0;
    }

    private Map<String, Object> arguments() {
        Map<String, List<String>> lists = new LinkedHashMap<>();
        for (String pair : pairs) {
            int split = pair.indexOf('=');
            if (split < 1) {
                throw new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "\"" + pair + "\" is not an argument. Write KEY=VALUE, such as path=notes.txt.");
            }
            lists.computeIfAbsent(pair.substring(0, split), key -> new ArrayList<>())
                    .add(pair.substring(split + 1));
        }
        Map<String, Object> arguments = new LinkedHashMap<>();
        lists.forEach((key, values) -> arguments.put(key, values.size() == 1 ? values.get(0) : values));
        return arguments;
    }

    /** A result on the way is shown only if it has output, which no later one repeats. */
    private void print(ToolResult result, boolean last) throws IOException {
        CommandLine command = spec.commandLine();
        boolean hasOutput = !(result.structured().getOrDefault("stdout", "") + ""
                        + result.structured().getOrDefault("stderr", ""))
                .isEmpty();
        if (last || hasOutput) {
            json.print(
                    result.isError() && !json.wanted() ? command.getErr() : command.getOut(),
                    result.text(),
                    result.structuredValue());
        }
    }
}
