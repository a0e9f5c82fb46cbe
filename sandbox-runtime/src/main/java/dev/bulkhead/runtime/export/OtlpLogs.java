package dev.bulkhead.runtime.export;

import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.Scope;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.ArrayValue;
import io.opentelemetry.proto.common.v1.InstrumentationScope;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.common.v1.KeyValueList;
import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import io.opentelemetry.proto.resource.v1.Resource;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Records as OpenTelemetry logs. The body is the stored line, so the collector has a copy that can be verified. */
final class OtlpLogs {
    private OtlpLogs() {}

    static byte[] request(Producer producer, List<AuditRecord> records) {
        Instant now = Instant.now();
        ScopeLogs.Builder logs = ScopeLogs.newBuilder()
                .setScope(InstrumentationScope.newBuilder()
                        .setName("dev.bulkhead.audit")
                        .setVersion(producer.version()));
        records.forEach(record -> logs.addLogRecords(log(record, now)));
        return ExportLogsServiceRequest.newBuilder()
                .addResourceLogs(ResourceLogs.newBuilder()
                        .setResource(Resource.newBuilder()
                                .addAttributes(pair("service.name", "bulkhead"))
                                .addAttributes(pair("service.version", producer.version()))
                                .addAttributes(pair("host.name", producer.host())))
                        .addScopeLogs(logs))
                .build()
                .toByteArray();
    }

    private static LogRecord log(AuditRecord record, Instant now) {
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
                .addAttributes(pair("bulkhead.denied", record.denied()));
        Scope scope = record.scope();
        Stream.of(
                        pair("bulkhead.tenant", scope.tenant()),
                        pair("bulkhead.user", scope.user()),
                        pair("bulkhead.sandbox", scope.sandbox()),
                        pair("bulkhead.tool", scope.tool()),
                        pair("bulkhead.vm", scope.vm()),
                        pair("bulkhead.call", scope.call()))
                .filter(part -> !part.getValue().getStringValue().isEmpty())
                .forEach(log::addAttributes);
        record.data().forEach((name, value) -> log.addAttributes(pair("bulkhead.data." + name, value)));
        return log.build();
    }

    private static KeyValue pair(String key, @Nullable Object value) {
        return KeyValue.newBuilder().setKey(key).setValue(value(value)).build();
    }

    private static AnyValue value(@Nullable Object value) {
        AnyValue.Builder any = AnyValue.newBuilder();
        if (value instanceof Boolean flag) {
            any.setBoolValue(flag);
        } else if (value instanceof Double number) {
            any.setDoubleValue(number);
        } else if (value instanceof Number number) {
            any.setIntValue(number.longValue());
        } else if (value instanceof List<?> items) {
            ArrayValue.Builder array = any.getArrayValueBuilder();
            items.forEach(item -> array.addValues(value(item)));
        } else if (value instanceof Map<?, ?> entries) {
            KeyValueList.Builder list = any.getKvlistValueBuilder();
            entries.forEach((name, inner) -> list.addValues(pair(name.toString(), inner)));
        } else if (value != null) {
            any.setStringValue(value.toString());
        }
        return any.build();
    }

    private static long nanos(Instant time) {
        return TimeUnit.MILLISECONDS.toNanos(time.toEpochMilli());
    }
}
