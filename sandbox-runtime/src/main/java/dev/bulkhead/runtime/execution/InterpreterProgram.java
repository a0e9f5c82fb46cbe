package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.runtime.session.ToolSession;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How a language's interpreter is started under Bulkhead's driver, which it reads from descriptor 3.
 *
 * @param loader the flag and the code that run the driver
 * @param driverFiles resources, which the loader gets with zero bytes between
 */
record InterpreterProgram(Language language, String executable, List<String> loader, List<String> driverFiles) {
    /** Its loader leaves no name behind in the user's module. */
    static final InterpreterProgram PYTHON = new InterpreterProgram(
            Language.PYTHON,
            "python3",
            List.of(
                    "-c",
                    "(lambda driver, *extras: exec(compile(driver, '<driver>', 'exec'),"
                            + " {'extras': extras}))(*open(3, encoding='utf-8').read().split('\\0'))"),
            List.of("driver.py", "magics.py", "spawn_parent.py", "spawn_child.py"));

    static final InterpreterProgram NODE = new InterpreterProgram(
            Language.JAVASCRIPT,
            "node",
            List.of("-e", "new Function('require', fs.readFileSync(3, 'utf8'))(require)"),
            List.of("driver.js"));

    /** With what a context's results need. */
    InterpreterProgram forCells() {
        return language == Language.PYTHON
                ? new InterpreterProgram(
                        language,
                        executable,
                        loader,
                        Stream.concat(driverFiles.stream(), Stream.of("results.py", "charts.py"))
                                .toList())
                : this;
    }

    GuestCommand command(ToolSession session, Map<String, String> environment) {
        return new GuestCommand(
                Stream.concat(Stream.of(session.template().interpreter(executable)), loader.stream())
                        .toList(),
                environment,
                GuestEnvironment.user(session.tool()),
                driverFiles.stream()
                        .map(name -> Resources.text(InterpreterProgram.class, name))
                        .collect(Collectors.joining("\0")));
    }
}
