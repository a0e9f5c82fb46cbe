package dev.bulkhead.runtime.jobs;

/** How a job ended. */
public sealed interface JobResult {
    /** It has a last report, whatever the exit code in that. */
    record Reported(Task.Report report) implements JobResult {}

    /** It was refused, lost its VM, or met a bug. */
    record Failed(RuntimeException cause) implements JobResult {}
}
