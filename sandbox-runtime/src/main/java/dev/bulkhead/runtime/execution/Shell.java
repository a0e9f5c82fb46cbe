package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.PseudoTerminal;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Resources;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * bash's lasting state. Each call writes it back as it ends, and any new bash can load it, so no call depends on
 * the bash of the one before.
 */
final class Shell {
    /** The reply of a call that has changed nothing. */
    static final String UNCHANGED = "unchanged";

    private static final int MAX_STATE = 1 << 20;
    private static final String FOLDER_GONE = "gone" + ShellState.BREAK + ShellState.ENTER;

    /** All on one line, so that the code's first line is line 1 in error messages. */
    private static final String WRAPPER = Resources.text(Shell.class, "shell.bash")
            .lines()
            .map(String::strip)
            .filter(line -> !line.isEmpty() && !line.startsWith("#"))
            .collect(Collectors.joining(" "));

    /** Short, since it shows in the guest's process list. */
    private static final String LOADER = "IFS= read -rd '' -u3 __bh_; eval \"$__bh_\"";

    /** shell.bash puts the old value back before it saves the state. */
    private static final String SET_TERM = "\n__bh_term=${TERM+${TERM@A}}; builtin export TERM=" + PseudoTerminal.TYPE;

    private ShellState state;

    Shell(String stored) {
        state = ShellState.parse(stored);
    }

    synchronized String state() {
        return state.stored();
    }

    /**
     * A command, and the state that it starts from.
     *
     * @param mayStay whether its bash could take further calls
     */
    record Launch(GuestCommand command, ShellState state, String version, boolean mayStay) {}

    synchronized Launch launch(
            CodeRequest code,
            Map<String, String> defaults,
            Map<String, String> granted,
            PolicyVariables variables,
            int user) {
        Map<String, String> environment =
                new LinkedHashMap<>(state.definitions().isEmpty() ? defaults : Map.of());
        environment.put("LANG", "C.UTF-8");
        environment.putAll(granted);
        Map<String, String> usual = new LinkedHashMap<>(defaults);
        usual.putAll(granted);
        // Staying takes two more descriptors, for which a limit may leave no room.
        boolean mayStay = !code.takesInput() && !state.modes().contains("ulimit");
        String script = String.join(
                "\0",
                WRAPPER,
                ShellState.BREAK,
                String.join("|", granted.keySet()),
                mayStay ? "stay" : "",
                code.cwd().map(GuestPath::toString).orElse(""),
                state.folder(),
                state.definitions()
                        + variables.script(state.definitions(), usual)
                        + (code.terminal().isPresent() ? SET_TERM : ""),
                state.hooks(),
                state.modes(),
                code.source());
        return new Launch(
                new GuestCommand(List.of("/bin/bash", "-c", LOADER, "bash"), environment, user, script),
                state,
                version(state),
                mayStay);
    }

    /** What a bash that waits in this state reads in place of a launch's script. */
    static String nextScript(CodeRequest code, ShellState state) {
        boolean stateless = StatelessCode.matches(code.source(), state);
        return String.join(
                "\0", code.cwd().map(GuestPath::toString).orElse(""), code.source(), stateless ? "stateless" : "");
    }

    /**
     * Keeps what a {@code lasting} call left, if it changed anything: the last call to change the state wins.
     *
     * @return the state in which the call's own bash ended, if it told that
     */
    synchronized Optional<ShellState> conclude(
            String startedFrom, boolean lasting, int exitCode, String reply, Consumer<String> notes) {
        if (reply.startsWith(FOLDER_GONE)) {
            leave(reply.substring(FOLDER_GONE.length()), notes);
        } else if (reply.equals(Agent.NOT_TAKEN)) {
            notes.accept("The code was not run, since its shell ended first.");
        } else if (lasting) {
            Optional<ShellState> left = ShellState.ofReply(reply);
            if (left.isPresent()) {
                keep(startedFrom, left.get(), notes);
                return left;
            } else if (reply.isEmpty() && exitCode < 128) {
                notes.accept("This call's changes to the shell were not kept. That happens after exec, and after an"
                        + " early exit of code that sets an EXIT trap.");
            }
        }
        return Optional.empty();
    }

    private void leave(String folder, Consumer<String> notes) {
        if (state.folder().equals(ShellState.ENTER + folder)) {
            state = state.in(folder.equals("/workspace") ? "/" : "/workspace");
        }
        notes.accept(WorkingFolderNotes.notRun(folder, state.folder().substring(ShellState.ENTER.length())));
    }

    private void keep(String startedFrom, ShellState next, Consumer<String> notes) {
        if (next.stored().length() > MAX_STATE) {
            notes.accept("The shell's variables and functions take more than 1 MiB, so this call's changes to them were"
                    + " not kept.");
        } else if (!version(next).equals(startedFrom)) {
            state = next;
        }
    }

    static String quote(String text) {
        return "'" + text.replace("'", "'\\''") + "'";
    }

    private static String version(ShellState state) {
        return Hashes.name(List.of(state.stored()));
    }
}
