package dev.bulkhead.runtime.sandbox.store;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.jobs.JobResult;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.packages.InstallReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.UnaryOperator;

/** The file of an ended job. */
public final class JobResultFormat {
    private static final int FORMAT = 1;

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes({
        @JsonSubTypes.Type(name = "fault", value = StoredFault.class),
        @JsonSubTypes.Type(name = "code", value = StoredCode.class),
        @JsonSubTypes.Type(name = "install", value = StoredInstall.class)
    })
    private interface StoredResult {
        JobResult result();
    }

    private record StoredFault(Fault.Code error, String message) implements StoredResult {
        @Override
        public JobResult result() {
            return new JobResult.Failed(new Fault(error, message));
        }
    }

    private record StoredCode(
            boolean timedOut,
            OptionalInt exitCode,
            Optional<String> signal,
            StoredOutput stdout,
            StoredOutput stderr,
            List<String> images,
            List<String> notes)
            implements StoredResult {
        @Override
        public JobResult result() {
            return new JobResult.Reported(new ExecutionReport(
                    exitCode, signal, timedOut, stdout.output(), stderr.output(), images, notes, Optional.empty()));
        }
    }

    private record StoredOutput(String text, long bytes, boolean truncated, boolean lossy, Optional<String> file) {
        static StoredOutput of(ExecutionReport.Output out) {
            return new StoredOutput(
                    out.text(),
                    out.totalBytes(),
                    out.truncated(),
                    out.lossy(),
                    out.file().map(GuestPath::toString));
        }

        ExecutionReport.Output output() {
            return new ExecutionReport.Output(text, bytes, truncated, lossy, file.map(GuestPath::parse));
        }
    }

    private record StoredInstall(List<InstallReport.Item> items, List<String> notes) implements StoredResult {
        @Override
        public JobResult result() {
            return new JobResult.Reported(new InstallReport(items, notes, Optional.empty()));
        }
    }

    private JobResultFormat() {}

    /** Empty for a call to a hosted server, which has no sandbox to be kept in. Output is free of secrets already. */
    public static Optional<Record> toRecord(JobResult result, UnaryOperator<String> redact) {
        if (result instanceof JobResult.Failed failed) {
            return failed.cause() instanceof Fault fault
                    ? Optional.of(new StoredFault(fault.code(), redact.apply(fault.getMessage())))
                    : Optional.empty();
        }
        Task.Report report = ((JobResult.Reported) result).report();
        if (report instanceof ExecutionReport code) {
            return Optional.of(new StoredCode(
                    code.timedOut(),
                    code.exitCode(),
                    code.signal(),
                    StoredOutput.of(code.stdout()),
                    StoredOutput.of(code.stderr()),
                    code.images(),
                    code.notes().stream().map(redact).toList()));
        }
        return report instanceof InstallReport install
                ? Optional.of(new StoredInstall(
                        install.items(), install.notes().stream().map(redact).toList()))
                : Optional.empty();
    }

    public static void write(Path file, Record result) throws IOException {
        StoredJson.write(file, FORMAT, result);
    }

    public static JobResult read(Path file) throws IOException {
        try {
            return StoredJson.readIfIntact(file, FORMAT, StoredResult.class)
                    .orElseThrow(IllegalArgumentException::new)
                    .result();
        } catch (IllegalArgumentException e) {
            return new JobResult.Failed(new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The job has ended, but its result was damaged on the host. The audit log has its exit code.",
                    e));
        }
    }
}
