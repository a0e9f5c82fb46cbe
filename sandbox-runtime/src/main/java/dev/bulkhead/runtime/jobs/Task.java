package dev.bulkhead.runtime.jobs;

import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A job's work as its callers see it: its reports and its input. */
public interface Task {
    /** What a task has to tell. Each kind of task has its own kind of report. */
    interface Report {
        /** Present while the work goes on. */
        Optional<String> job();

        /** What a last report says when it is asked for again: no output is given twice. */
        default Report repeated() {
            return this;
        }

        /** Roughly the bytes that it holds, where that can be many. */
        default long size() {
            return 0;
        }
    }

    /** Does the work, on the job's own thread. An interrupt asks it to stop. */
    interface Work {
        void run(Consumer<String> progress) throws IOException, InterruptedException;
    }

    /** What has happened since the last report. {@code job} is present while the work goes on. */
    Report report(Optional<String> job, String status);

    /** What the audit log is told of work that has ended. */
    default Map<String, Object> outcome() {
        return Map.of();
    }

    /** Whether there is output that no report has held yet. */
    default boolean hasNews() {
        return false;
    }

    /** Whether it runs on a terminal, where {@link #needsAttention} tells better than new output when to look at it. */
    default boolean hasTerminal() {
        return false;
    }

    /** Whether it seems to wait for input. */
    default boolean needsAttention() {
        return false;
    }

    /** Whether the work can go on in a sandbox that has been paused and resumed. */
    default boolean canBePaused() {
        return false;
    }

    /** Comes before the interrupt, unless the caller asked for that. {@code cause} ends "... because". */
    default void stoppedBecause(String cause) {}

    /** Comes after the work, or in its place if the job is refused. An ended job must keep nothing but its report. */
    default void release() {}

    /** Whether the work has not ended, but waits in a paused sandbox. */
    default boolean isPaused() {
        return false;
    }

    /** Empty text closes the input. */
    default void input(String text) throws InterruptedException {
        throw new Fault(Fault.Code.INVALID_ARGUMENT, "This job takes no input. Use the action wait or kill.");
    }
}
