package dev.bulkhead.runtime.execution;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.tools.Program;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.guest.GuestCommand;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The program of a custom tool or a hosted server, with the command line of one run. */
public record ProgramLaunch(ToolName tool, Program program, List<String> argv) {
    /**
     * The agent can neither change folder nor search PATH. This fixed line does both, and reads the items as data from
     * descriptor 3, so bash never parses one.
     */
    private static final String STARTER =
            "mapfile -t -d '' -u3 __bh_ && cd -- \"${__bh_[0]}\" || exit 126;" + " exec -- \"${__bh_[@]:1}\" 3<&- 4>&-";

    GuestCommand command(GuestEnvironment guest, ToolPolicy rights) throws IOException, InterruptedException {
        Map<String, String> variables = new LinkedHashMap<>(guest.defaults());
        String home = variables.getOrDefault("HOME", "/");
        // A call may be able to make the program write at home, so no code is looked for there.
        variables.computeIfPresent("PATH", (name, path) -> path.replace(home + "/.local/bin:", ""));
        variables.put("PYTHONNOUSERSITE", "1");
        if (program.cwd().isPresent() && !program.runsPythonScript()) {
            variables.put("PYTHONSAFEPATH", "1");
        }
        variables.putAll(program.environment());
        Map<String, String> granted = guest.granted();
        variables.putAll(granted);
        program.secretVariables().forEach((name, secret) -> variables.put(name, requireNonNull(granted.get(secret))));
        String items = Stream.concat(
                        Stream.of(program.cwd().map(GuestPath::toString).orElse(home)), argv.stream())
                .map(item -> item + '\0')
                .collect(Collectors.joining());
        return new GuestCommand(
                List.of("/bin/bash", "-c", STARTER, tool.id()), variables, GuestEnvironment.user(rights), items);
    }
}
