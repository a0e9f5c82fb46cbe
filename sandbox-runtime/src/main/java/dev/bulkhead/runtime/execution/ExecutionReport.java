package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.jobs.Task;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What some code has done since it was last reported on.
 *
 * @param exitCode empty, with {@code job} present, while it runs
 * @param images PNG files in base64
 * @param notes what the caller should know besides, as sentences
 */
public record ExecutionReport(
        OptionalInt exitCode,
        Optional<String> signal,
        boolean timedOut,
        Output stdout,
        Output stderr,
        List<String> images,
        List<String> notes,
        Optional<String> job)
        implements Task.Report {
    public static final String AWAITS_INPUT =
            "The program waits at its terminal. Type with the job tool's action input.";

    public boolean awaitsInput() {
        return notes.contains(AWAITS_INPUT);
    }

    @Override
    public ExecutionReport repeated() {
        return new ExecutionReport(
                exitCode, signal, timedOut, stdout.spent(), stderr.spent(), List.of(), List.of(), job);
    }

    @Override
    public long size() {
        return stdout.text().length()
                + stderr.text().length()
                + images.stream().mapToLong(String::length).sum();
    }

    /**
     * Part of one output stream.
     *
     * @param totalBytes all that the stream has carried, earlier reports included
     * @param lossy whether bytes that are not UTF-8 were replaced
     * @param file holds the whole stream, if the text does not
     */
    public record Output(String text, long totalBytes, boolean truncated, boolean lossy, Optional<GuestPath> file) {
        static final Output NOTHING = new Output("", 0, false, false, Optional.empty());

        private Output spent() {
            return new Output("", totalBytes, false, false, Optional.empty());
        }
    }
}
