package dev.bulkhead.server.bench;

import dev.bulkhead.server.support.ServerProcess;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Bulkhead as a client starts it: by the launcher, with its JVM flags and class archive. */
final class Launched {
    private Launched() {}

    static ProcessBuilder stdio(Path state, String... flags) {
        List<String> command = new ArrayList<>(List.of(
                ServerProcess.checkout().resolve("bulkhead").toString(), "stdio", "--state-dir", state.toString()));
        command.addAll(List.of(flags));
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().put("BULKHEAD_JDK", System.getProperty("java.home"));
        return builder;
    }
}
