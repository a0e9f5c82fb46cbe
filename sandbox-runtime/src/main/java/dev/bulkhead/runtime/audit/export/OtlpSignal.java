package dev.bulkhead.runtime.audit.export;

/** What a collector is sent: every record as a log, or a span for each call that was part of a trace. */
public enum OtlpSignal {
    LOGS("/v1/logs", "logs.v1.LogsService", "rejectedLogRecords"),
    TRACES("/v1/traces", "trace.v1.TraceService", "rejectedSpans");

    final String httpPath;
    final String grpcPath;
    final String rejectedField;

    OtlpSignal(String httpPath, String service, String rejectedField) {
        this.httpPath = httpPath;
        this.grpcPath = "/opentelemetry.proto.collector." + service + "/Export";
        this.rejectedField = rejectedField;
    }
}
