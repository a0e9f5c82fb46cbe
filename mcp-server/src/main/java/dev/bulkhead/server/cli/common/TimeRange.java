package dev.bulkhead.server.cli.common;

import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.fault.Fault;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --since} and {@code --until} flags. */
public final class TimeRange {
    @Option(
            names = "--since",
            paramLabel = "TIME",
            description =
                    "From 2026-03, 2026-03-01 or 2026-03-01T09:30 (UTC, unless it has an offset), or from 2h ago.")
    private @Nullable String since;

    @Option(names = "--until", paramLabel = "TIME", description = "Up to that time, and not including it.")
    private @Nullable String until;

    public Instant since() {
        Instant start = since == null ? Instant.MIN : parse("--since", since);
        if (!start.isBefore(until())) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT, "--since must be before --until. A date stands for its start.");
        }
        return start;
    }

    public Instant until() {
        return until == null ? Instant.MAX : parse("--until", until);
    }

    private static Instant parse(String flag, String text) {
        try {
            if (!text.matches("[0-9]{4}-.*")) {
                return Instant.now().minus(Durations.parse(text));
            }
            String full =
                    text.replace(' ', 'T') + (text.length() == 7 ? "-01T00:00" : text.length() == 10 ? "T00:00" : "");
            return full.matches(".*T.*[Z+-].*")
                    ? OffsetDateTime.parse(full).toInstant()
                    : LocalDateTime.parse(full).toInstant(ZoneOffset.UTC);
        } catch (DateTimeParseException | IllegalArgumentException e) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    flag + ": '" + text + "' is not a time. Write 2026-03-01, 2026-03-01T09:30:00Z, or a span before"
                            + " now, as in 90m or 7d.",
                    e);
        }
    }
}
