package dev.bulkhead.runtime.audit.export;

import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.EventType;

/** How much a record should alarm, as OCSF and OpenTelemetry each say it. */
enum Severity {
    ORDINARY(1, "Informational", 9, "INFO"),
    REFUSAL(2, "Low", 13, "WARN"),
    LOSS(4, "High", 17, "ERROR");

    final int ocsfId;
    final String ocsfName;
    final int otelNumber;
    final String otelName;

    Severity(int ocsfId, String ocsfName, int otelNumber, String otelName) {
        this.ocsfId = ocsfId;
        this.ocsfName = ocsfName;
        this.otelNumber = otelNumber;
        this.otelName = otelName;
    }

    static Severity of(AuditRecord record) {
        if (record.type().equals("log.gap") || record.type().equals("log.lost") || record.number("missing") > 0) {
            return LOSS;
        }
        return record.denied()
                        || (record.is(EventType.POLICY) && record.text("action").equals("rejected"))
                ? REFUSAL
                : ORDINARY;
    }
}
