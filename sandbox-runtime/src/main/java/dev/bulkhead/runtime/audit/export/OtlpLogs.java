package dev.bulkhead.runtime.audit.export;

import com.google.protobuf.Message;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.TraceParent;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Records as OpenTelemetry logs. The body is the stored line, so the collector has a copy that can be verified. */
final class OtlpLogs extends OtlpRequests {
    private static final int CALLS_KEPT_FOR_EACH_TENANT = 1024;

    /** Only a call's first and last record name its trace. This puts the others in it too. Oldest first. */
    private final Map<String, Map<String, TraceParent>> byTenantAndCall = new HashMap<>();

    OtlpLogs(ExportSource producer, Map<String, String> resource) {
        super(producer, resource);
    }

    @Override
    boolean covers(AuditRecord record) {
        return true;
    }

    @Override
    Message of(List<AuditRecord> records) {
        Instant now = Instant.now();
        ScopeLogs.Builder logs = ScopeLogs.newBuilder().setScope(instrumentation);
        records.forEach(record -> logs.addLogRecords(log(record, now)));
        return ExportLogsServiceRequest.newBuilder()
                .addResourceLogs(ResourceLogs.newBuilder().setResource(resource).addScopeLogs(logs))
                .build();
    }

    private LogRecord log(AuditRecord record, Instant now) {
        Severity severity = Severity.of(record);
        LogRecord.Builder log = LogRecord.newBuilder()
                .setTimeUnixNano(nanos(record.time()))
                .setObservedTimeUnixNano(nanos(now))
                .setSeverityNumberValue(severity.otelNumber)
                .setSeverityText(severity.otelName)
                .setEventName("bulkhead." + record.type())
                .setBody(value(record.line()))
                .addAttributes(pair("log.record.uid", record.hash()))
                .addAttributes(pair("bulkhead.seq", record.seq()))
                .addAttributes(pair("bulkhead.type", record.type()))
                .addAttributes(pair("bulkhead.denied", record.denied()))
                .addAllAttributes(attributes(record));
        traceOf(record)
                .ifPresent(trace -> log.setTraceId(id(trace.traceId()))
                        .setSpanId(id(trace.parentId()))
                        .setFlags(trace.flags()));
        return log.build();
    }

    private Optional<TraceParent> traceOf(AuditRecord record) {
        Map<String, TraceParent> calls =
                byTenantAndCall.computeIfAbsent(record.scope().tenant(), tenant -> new LinkedHashMap<>());
        TraceParent.of(record).ifPresent(trace -> calls.put(record.scope().call(), trace));
        if (calls.size() > CALLS_KEPT_FOR_EACH_TENANT) {
            calls.remove(calls.keySet().iterator().next());
        }
        return Optional.ofNullable(calls.get(record.scope().call()));
    }
}
