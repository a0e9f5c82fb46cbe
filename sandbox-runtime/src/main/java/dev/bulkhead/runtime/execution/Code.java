package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.GuestPath;
import java.time.Duration;
import java.util.Optional;

/** What to run, and how. */
public record Code(
        String source,
        Language language,
        Optional<String> stdin,
        Optional<GuestPath> cwd,
        Duration timeout,
        boolean background) {}
