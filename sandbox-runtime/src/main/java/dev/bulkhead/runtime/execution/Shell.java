package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.GuestPath;
import dev.bulkhead.runtime.guest.Command;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Resources;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * bash's lasting state. Each call is a new bash that loads the state and writes it back as it ends, so
 * nothing that one call does can hang or break the next.
 */
final class Shell {
    private static final int MAX_STATE = 1 << 20;

    /** All on one line, so that the code's first line is line 1 in error messages. */
    private static final String WRAPPER = Resources.text(Shell.class, "shell.bash")
            .lines()
            .map(String::strip)
            .filter(line -> !line.isEmpty() && !line.startsWith("#"))
            .collect(Collectors.joining(" "));

    /** Short, since it shows in the guest's process list. */
    private static final String LOADER = "IFS= read -rd '' -u3 __bh_; eval \"$__bh_\"";

    private String state;

    Shell(String state) {
        this.state = state;
    }

    synchronized String state() {
        return state;
    }

    /** A command, and the version of the state that it starts from. */
    record Launch(Command command, String version) {}

    Launch launch(Code code, Map<String, String> defaults, Map<String, String> granted, int user) {
        String loaded = state();
        Map<String, String> environment = new LinkedHashMap<>(loaded.isEmpty() ? defaults : Map.of());
        environment.put("LANG", "C.UTF-8");
        environment.putAll(granted);
        String cwd = code.cwd().map(GuestPath::toString).orElse("");
        String script = String.join("\0", WRAPPER, String.join("|", granted.keySet()), cwd, loaded, code.source());
        return new Launch(
                new Command(List.of("/bin/bash", "-c", LOADER, "bash"), environment, user, script), version(loaded));
    }

    /**
     * Keeps what a call left, if it changed anything: the last call to change the state wins.
     *
     * @return false if the state was too large to keep
     */
    synchronized boolean update(String startedFrom, String left) {
        if (!left.isEmpty() && left.length() <= MAX_STATE && !version(left).equals(startedFrom)) {
            state = left;
        }
        return left.length() <= MAX_STATE;
    }

    private static String version(String state) {
        return Hashes.name(List.of(state));
    }
}
