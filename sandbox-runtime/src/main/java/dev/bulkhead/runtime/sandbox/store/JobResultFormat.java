package dev.bulkhead.runtime.sandbox.store;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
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

    private JobResultFormat() {}

    /** Empty for a call to a hosted server, which has no sandbox to be kept in. Output is free of secrets already. */
    public static Optional<ObjectNode> toJson(JobResult result, UnaryOperator<String> redact) {
        ObjectNode json = StoredJson.create(FORMAT);
        if (result instanceof JobResult.Failed failed) {
            return failed.cause() instanceof Fault fault
                    ? Optional.of(json.put("kind", "fault")
                            .put("error", fault.code().name())
                            .put("message", redact.apply(fault.getMessage())))
                    : Optional.empty();
        }
        Task.Report report = ((JobResult.Reported) result).report();
        if (report instanceof ExecutionReport code) {
            json.put("kind", "code").put("timedOut", code.timedOut());
            code.exitCode().ifPresent(exitCode -> json.put("exitCode", exitCode));
            code.signal().ifPresent(signal -> json.put("signal", signal));
            write(code.stdout(), json.putObject("stdout"));
            write(code.stderr(), json.putObject("stderr"));
            code.images().forEach(json.putArray("images")::add);
            code.notes().stream().map(redact).forEach(json.putArray("notes")::add);
        } else if (report instanceof InstallReport install) {
            ArrayNode items = json.put("kind", "install").putArray("items");
            install.items()
                    .forEach(item -> items.addObject()
                            .put("name", item.name())
                            .put("version", item.version())
                            .put("source", item.source())
                            .put("hash", item.hash()));
            install.notes().stream().map(redact).forEach(json.putArray("notes")::add);
        }
        return json.has("kind") ? Optional.of(json) : Optional.empty();
    }

    private static void write(ExecutionReport.Output output, ObjectNode json) {
        json.put("text", output.text())
                .put("bytes", output.totalBytes())
                .put("truncated", output.truncated())
                .put("lossy", output.lossy());
        output.file().ifPresent(file -> json.put("file", file.toString()));
    }

    public static JobResult read(Path file) throws IOException {
        try {
            JsonNode json = StoredJson.readIfIntact(file, FORMAT).orElseThrow(IllegalArgumentException::new);
            return switch (json.path("kind").asText()) {
                case "code" -> new JobResult.Reported(code(json));
                case "install" -> new JobResult.Reported(install(json));
                default ->
                    new JobResult.Failed(new Fault(
                            Fault.Code.valueOf(json.path("error").asText()),
                            json.path("message").asText()));
            };
        } catch (IllegalArgumentException e) {
            return new JobResult.Failed(new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The job has ended, but its result was damaged on the host. The audit log has its exit code.",
                    e));
        }
    }

    private static ExecutionReport code(JsonNode json) {
        return new ExecutionReport(
                json.has("exitCode") ? OptionalInt.of(json.path("exitCode").asInt()) : OptionalInt.empty(),
                Optional.ofNullable(json.path("signal").textValue()),
                json.path("timedOut").asBoolean(),
                output(json.path("stdout")),
                output(json.path("stderr")),
                texts(json.path("images")),
                texts(json.path("notes")),
                Optional.empty());
    }

    private static ExecutionReport.Output output(JsonNode json) {
        return new ExecutionReport.Output(
                json.path("text").asText(),
                json.path("bytes").asLong(),
                json.path("truncated").asBoolean(),
                json.path("lossy").asBoolean(),
                Optional.ofNullable(json.path("file").textValue()).map(GuestPath::parse));
    }

    private static InstallReport install(JsonNode json) {
        return new InstallReport(
                json.path("items")
                        .valueStream()
                        .map(item -> new InstallReport.Item(
                                item.path("name").asText(),
                                item.path("version").asText(),
                                item.path("source").asText(),
                                item.path("hash").asText()))
                        .toList(),
                texts(json.path("notes")),
                Optional.empty());
    }

    private static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }
}
