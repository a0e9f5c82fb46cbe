package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.GuestPath;
import dev.bulkhead.policy.ToolName;
import java.time.Duration;
import java.util.Optional;

/** What to run, and how. With a {@code launch}, that program is run, and there is no source. */
public record Code(
        String source,
        Language language,
        Optional<String> stdin,
        Optional<GuestPath> cwd,
        Duration timeout,
        boolean background,
        Optional<Launch> launch) {
    public static Code of(Launch launch, Optional<String> stdin, Duration timeout) {
        return new Code("", Language.BASH, stdin, Optional.empty(), timeout, false, Optional.of(launch));
    }

    boolean takesInput() {
        return stdin.isPresent() || background;
    }

    public ToolName tool() {
        return launch.map(Launch::tool).orElse(ToolName.EXECUTE);
    }
}
