package dev.bulkhead.runtime.audit.export;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.AuditScope;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.ArrayValue;
import io.opentelemetry.proto.common.v1.InstrumentationScope;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.common.v1.KeyValueList;
import io.opentelemetry.proto.resource.v1.Resource;
import java.time.Instant;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes one signal's requests from records. */
abstract class OtlpRequests {
    final Resource resource;
    final InstrumentationScope instrumentation;

    OtlpRequests(ExportSource producer, Map<String, String> fromEnvironment) {
        Map<String, String> attributes = new LinkedHashMap<>();
        attributes.put("service.name", "bulkhead");
        attributes.put("service.version", producer.version());
        attributes.put("host.name", producer.host());
        attributes.putAll(fromEnvironment);
        Resource.Builder described = Resource.newBuilder();
        attributes.forEach((name, value) -> described.addAttributes(pair(name, value)));
        resource = described.build();
        instrumentation = InstrumentationScope.newBuilder()
                .setName("dev.bulkhead.audit")
                .setVersion(producer.version())
                .build();
    }

    /** Whether the signal has anything to say of this record. */
    abstract boolean covers(AuditRecord record);

    abstract Message of(List<AuditRecord> records);

    /** The parts of a record's scope, and the fields of its data. */
    static List<KeyValue> attributes(AuditRecord record) {
        AuditScope scope = record.scope();
        return Stream.concat(
                        Stream.of(
                                        pair("bulkhead.tenant", scope.tenant()),
                                        pair("bulkhead.user", scope.user()),
                                        pair("bulkhead.sandbox", scope.sandbox()),
                                        pair("bulkhead.tool", scope.tool()),
                                        pair("bulkhead.vm", scope.vm()),
                                        pair("bulkhead.call", scope.call()))
                                .filter(part ->
                                        !part.getValue().getStringValue().isEmpty()),
                        record.data().entrySet().stream()
                                .map(field -> pair("bulkhead.data." + field.getKey(), field.getValue())))
                .toList();
    }

    static ByteString id(String hexadecimal) {
        return ByteString.copyFrom(HexFormat.of().parseHex(hexadecimal));
    }

    static KeyValue pair(String key, @Nullable Object value) {
        return KeyValue.newBuilder().setKey(key).setValue(value(value)).build();
    }

    static AnyValue value(@Nullable Object value) {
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

    static long nanos(Instant time) {
        return TimeUnit.MILLISECONDS.toNanos(time.toEpochMilli());
    }
}
