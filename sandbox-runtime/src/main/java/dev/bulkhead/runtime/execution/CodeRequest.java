package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import java.time.Duration;
import java.util.Optional;

/** What to run, and how. With a {@code launch}, that program is run, and there is no source. */
public record CodeRequest(
        String source,
        Language language,
        Optional<String> stdin,
        Optional<GuestPath> cwd,
        Duration timeout,
        boolean background,
        Optional<ProgramLaunch> launch) {
    public static CodeRequest of(ProgramLaunch launch, Optional<String> stdin, Duration timeout) {
        return new CodeRequest("", Language.BASH, stdin, Optional.empty(), timeout, false, Optional.of(launch));
    }

    boolean takesInput() {
        return stdin.isPresent() || background;
    }

    public ToolName tool() {
        return launch.map(ProgramLaunch::tool).orElse(ToolName.EXECUTE);
    }
}
