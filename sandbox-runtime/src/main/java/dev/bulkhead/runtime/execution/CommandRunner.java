package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Runs a {@link Streamed.Command}. bash reads a prelude as its start-up file, and then has the code as its argument, so
 * that it becomes the last program without a fork.
 */
record CommandRunner(ToolSession session, GuestEnvironment environment) implements LanguageRunner {
    /** Longer code would not fit in the request's frame, and comes with the prelude. */
    private static final int LONGEST_ARGUMENT = 8 << 10;

    /** With one of these set, bash would not read the prelude. */
    private static final List<String> SET_BY_PRELUDE = List.of("BASH_ENV", "POSIXLY_CORRECT", "POSIX_PEDANTIC");

    /** What a login shell reads, but for /etc/profile, which would replace the template's PATH. */
    private static final String PROFILES = """
            for __bh_file in /etc/profile.d/*.sh; do [[ ! -r $__bh_file ]] || . "$__bh_file"; done
            for __bh_file in ~/.bash_profile ~/.bash_login ~/.profile; do
              [[ ! -r $__bh_file ]] || { . "$__bh_file"; break; }
            done
            """;

    @Override
    public Started start(CodeRequest code, Consumer<String> notes) throws IOException, InterruptedException {
        Streamed.Command asked = (Streamed.Command) code.streamed().orElseThrow();
        int user = asked.asRoot() ? GuestCommand.ROOT : GuestEnvironment.user(session.tool());
        if (user != GuestEnvironment.user(session.tool()) && !session.tool().sudo()) {
            throw new Fault(
                    Fault.Code.DENIED,
                    "The policy lets no command run as root. The operator can set tools.execute.sudo: true.");
        }
        Map<String, String> variables = new LinkedHashMap<>(environment.defaults(user));
        variables.putAll(asked.variables());
        variables.putAll(environment.granted());
        variables.remove("SHELLOPTS");
        StringBuilder prelude = new StringBuilder("cd -- ")
                .append(Shell.quote(code.cwd().orElse(GuestPath.WORKSPACE).toString()))
                .append(" 2>&- || { printf '" + Streamed.Command.NO_FOLDER + "\\0' >&4; exit 126; }\n")
                .append("exec 3<&- 4>&-; unset BASH_ENV\n");
        for (String name : SET_BY_PRELUDE) {
            Optional.ofNullable(variables.remove(name))
                    .ifPresent(value -> prelude.append("export " + name + "=" + Shell.quote(value) + "\n"));
        }
        variables.put("BASH_ENV", "/dev/fd/3");
        String source = asked.argv().isEmpty()
                ? code.source()
                : asked.argv().stream().map(Shell::quote).collect(Collectors.joining(" ", "exec -- ", ""));
        prelude.append(asked.argv().isEmpty() ? PROFILES : "");
        if (source.length() > LONGEST_ARGUMENT) {
            prelude.append("__bh_code=").append(Shell.quote(source));
            source = "eval -- \"$__bh_code\"";
        }
        GuestCommand command = new GuestCommand(
                List.of("/bin/bash", "--norc", "-c", "--", source), variables, user, prelude.toString());
        return new Started(session.agent().startWithPid(command, code.takesInput(), code.terminal()), false, "");
    }

    @Override
    public Outcome conclude(Started code, StreamingProcess.Exit exit, Consumer<String> notes) {
        return new Outcome(exit.code(), List.of());
    }
}
