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
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs a {@link Streamed.Command}.  */
record CommandRunner(ToolSession session, GuestEnvironment environment) implements LanguageRunner {
    /** The folder and the rest come as data from descriptor 3. */
    private static final String ENTER = "mapfile -t -d '' -u3 __bh_; cd -- \"${__bh_[0]}\" 2>/dev/null"
            + " || { printf '" + Streamed.Command.NO_FOLDER + "\\0' >&4; exit 126; }; exec 3<&- 4>&-; ";

    private static final String PROGRAM = ENTER + "exec -- \"${__bh_[@]:1}\"";

    /** A real login shell would be a second bash, and its /etc/profile would replace the template's PATH. */
    private static final String LOGIN = ENTER
            + "for __bh_file in /etc/profile.d/*.sh; do [[ ! -r $__bh_file ]] || . \"$__bh_file\"; done;"
            + " for __bh_file in ~/.bash_profile ~/.bash_login ~/.profile; do"
            + " [[ ! -r $__bh_file ]] || { . \"$__bh_file\"; break; }; done; eval -- \"${__bh_[1]}\"";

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
        String items = Stream.concat(
                        Stream.of(code.cwd().map(GuestPath::toString).orElse(variables.getOrDefault("HOME", "/"))),
                        asked.argv().isEmpty() ? Stream.of(code.source()) : asked.argv().stream())
                .map(item -> item + '\0')
                .collect(Collectors.joining());
        GuestCommand command = new GuestCommand(
                List.of("/bin/bash", "-c", asked.argv().isEmpty() ? LOGIN : PROGRAM), variables, user, items);
        return new Started(session.agent().startWithPid(command, code.takesInput(), code.terminal()), false, "");
    }

    @Override
    public Outcome conclude(Started code, StreamingProcess.Exit exit, Consumer<String> notes) {
        return new Outcome(exit.code(), List.of());
    }
}
