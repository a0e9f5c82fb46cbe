package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Resources;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * bash's lasting state. Each call is a new bash that loads the state and writes it back as it ends, so
 * nothing that one call does can hang the next.
 */
final class Shell {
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

    private ShellState state;

    Shell(String stored) {
        state = ShellState.parse(stored);
    }

    synchronized String state() {
        return state.stored();
    }

    /** A command, and the version of the state that it starts from. */
    record Launch(GuestCommand command, String version) {}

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
        String script = String.join(
                "\0",
                WRAPPER,
                ShellState.BREAK,
                String.join("|", granted.keySet()),
                code.cwd().map(GuestPath::toString).orElse(""),
                state.folder(),
                state.definitions() + variables.script(state.definitions(), usual),
                state.hooks(),
                state.modes(),
                code.source());
        return new Launch(
                new GuestCommand(List.of("/bin/bash", "-c", LOADER, "bash"), environment, user, script),
                version(state));
    }

    /**
     * Keeps what a {@code lasting} call left, if it changed anything: the last call to change the state wins.
     */
    synchronized void conclude(
            String startedFrom, boolean lasting, int exitCode, String reply, Consumer<String> notes) {
        if (reply.startsWith(FOLDER_GONE)) {
            leave(reply.substring(FOLDER_GONE.length()), notes);
        } else if (lasting) {
            Optional<ShellState> left = ShellState.ofReply(reply);
            if (left.isPresent()) {
                keep(startedFrom, left.get(), notes);
            } else if (reply.isEmpty() && exitCode < 128) {
                notes.accept("This call's changes to the shell were not kept. That happens after exec, and after an"
                        + " early exit of code that sets an EXIT trap.");
            }
        }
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

    private static String version(ShellState state) {
        return Hashes.name(List.of(state.stored()));
    }
}
