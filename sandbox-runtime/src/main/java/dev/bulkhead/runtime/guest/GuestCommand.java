package dev.bulkhead.runtime.guest;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A program to run in the guest.
 *
 * @param script what the program finds at descriptor 3, since content never travels in argv
 */
public record GuestCommand(List<String> argv, Map<String, String> environment, int user, String script) {
    public static final int ROOT = 0;
    public static final int SANDBOX_USER = 1000;

    /** One of Bulkhead's own bash scripts. */
    public static GuestCommand bash(String script, List<String> arguments, Map<String, String> environment, int user) {
        List<String> argv = new ArrayList<>(List.of("/bin/bash", "/dev/fd/3"));
        argv.addAll(arguments);
        return new GuestCommand(argv, environment, user, script);
    }

    /** The environment can hold secrets. */
    @Override
    public String toString() {
        return argv.toString();
    }
}
