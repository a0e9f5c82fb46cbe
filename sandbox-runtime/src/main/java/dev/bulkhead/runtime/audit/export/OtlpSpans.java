package dev.bulkhead.runtime.audit.export;

import com.google.protobuf.Message;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.TraceParent;
import io.opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
import io.opentelemetry.proto.trace.v1.ResourceSpans;
import io.opentelemetry.proto.trace.v1.ScopeSpans;
import io.opentelemetry.proto.trace.v1.Span;
import io.opentelemetry.proto.trace.v1.Status;
import java.util.List;
import java.util.Map;

/** Each call that a client made in a sampled trace, as a span below the client's own. */
final class OtlpSpans extends OtlpRequests {
    private static final int SAMPLED = 1;
    private static final int SPAN_ID_DIGITS = 16;

    OtlpSpans(ExportSource producer, Map<String, String> resource) {
        super(producer, resource);
    }

    @Override
    boolean covers(AuditRecord record) {
        return record.is(EventType.CALL_END)
                && TraceParent.of(record)
                        .filter(trace -> (trace.flags() & SAMPLED) != 0)
                        .isPresent();
    }

    @Override
    Message of(List<AuditRecord> records) {
        ScopeSpans.Builder spans = ScopeSpans.newBuilder().setScope(instrumentation);
        records.forEach(record -> spans.addSpans(span(record)));
        return ExportTraceServiceRequest.newBuilder()
                .addResourceSpans(
                        ResourceSpans.newBuilder().setResource(resource).addScopeSpans(spans))
                .build();
    }

    private static Span span(AuditRecord end) {
        TraceParent parent = TraceParent.of(end).orElseThrow();
        Span.Builder span = Span.newBuilder()
                .setTraceId(id(parent.traceId()))
                .setParentSpanId(id(parent.parentId()))
                // From the record, so that a span which is sent twice is the same span.
                .setSpanId(id(end.hash().substring(0, SPAN_ID_DIGITS)))
                .setFlags(parent.flags())
                .setName("tools/call " + end.scope().tool())
                .setKind(Span.SpanKind.SPAN_KIND_SERVER)
                .setStartTimeUnixNano(nanos(end.time().minusMillis(end.number("millis"))))
                .setEndTimeUnixNano(nanos(end.time()))
                .addAttributes(pair("mcp.method.name", "tools/call"))
                .addAttributes(pair("gen_ai.tool.name", end.scope().tool()))
                .addAllAttributes(attributes(end));
        if (end.text("outcome").equals("error")) {
            span.setStatus(Status.newBuilder()
                    .setCode(Status.StatusCode.STATUS_CODE_ERROR)
                    .setMessage(end.text("error")));
        }
        return span.build();
    }
}
