package dev.bulkhead.runtime.audit.export;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.RecordSummary;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;

/** Prints each record as one OCSF event, with the host and security_control profiles. */
public record OcsfLines(ExportSource producer, PrintWriter out) implements ExportDestination {
    private static final String SCHEMA = "1.5.0";
    private static final String PRODUCT = "Bulkhead";
    private static final JsonMapper JSON =
            JsonMapper.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

    @Override
    public int deliver(List<AuditRecord> records) throws IOException {
        for (AuditRecord record : records) {
            out.print(JSON.writeValueAsString(event(record)).replace("\177", "\\u007F") + "\n");
        }
        if (out.checkError()) {
            throw new Fault(Fault.Code.STOPPED, "The output is closed or full, so the export stopped.");
        }
        return records.size();
    }

    private ObjectNode event(AuditRecord record) {
        OcsfKind kind = OcsfKind.of(record);
        OcsfKind.EventClass eventClass = kind.eventClass();
        Severity severity = Severity.of(record);
        ObjectNode event = JSON.createObjectNode()
                .put("time", record.time().toEpochMilli())
                .put("category_uid", eventClass.uid / 1000)
                .put("category_name", eventClass.category)
                .put("class_uid", eventClass.uid)
                .put("class_name", eventClass.caption)
                .put("activity_id", kind.activity())
                .put("activity_name", kind.activityName())
                .put("type_uid", eventClass.uid * 100L + kind.activity())
                .put("severity_id", severity.ocsfId)
                .put("severity", severity.ocsfName)
                .put("message", RecordSummary.of(record));
        metadata(record, event.putObject("metadata"));
        actorAndDevice(record, event);
        outcome(record, event);
        switch (eventClass) {
            case API -> api(record, event);
            case ENTITY -> entity(record, event.putObject("entity"));
            case LIFECYCLE -> application(record, event.putObject("app"));
            case NETWORK -> connection(record, event);
            case HTTP -> request(record, kind, event);
            case DNS -> {
                source(record, event);
                event.putObject("query").put("hostname", record.text("name"));
            }
            case FILE -> {
                file(event.putObject("file"), record.text("path"), record.text("action"));
                if (record.data().containsKey("to")) {
                    file(event.putObject("file_result"), record.text("to"), "");
                }
            }
            case AUTHENTICATION -> logIn(record, event);
            case EVENT_LOG -> event.put("log_name", "audit").put("log_provider", PRODUCT);
            case BASE -> copyNumber(record, "count", event, "count");
        }
        ObjectNode unmapped = event.putObject("unmapped");
        putAny(unmapped, "sandbox", record.scope().sandbox());
        putAny(unmapped, "tool", record.scope().tool());
        unmapped.set("data", JSON.valueToTree(record.data()));
        if (!record.clipped().isEmpty()) {
            unmapped.set("clipped", JSON.valueToTree(record.clipped()));
        }
        return event;
    }

    private void metadata(AuditRecord record, ObjectNode metadata) {
        metadata.put("version", SCHEMA)
                .put("uid", record.hash())
                .put("sequence", record.seq())
                .put("event_code", record.type())
                .put("log_name", "audit");
        metadata.putObject("product")
                .put("name", PRODUCT)
                .put("vendor_name", PRODUCT)
                .put("version", producer.version());
        metadata.putArray("profiles").add("host").add("security_control");
        putAny(metadata, "tenant_uid", record.scope().tenant());
        putAny(metadata, "correlation_uid", record.scope().call());
    }

    private void actorAndDevice(AuditRecord record, ObjectNode event) {
        AuditScope scope = record.scope();
        ObjectNode actor = event.putObject("actor").put("app_name", scope.tool().isEmpty() ? PRODUCT : scope.tool());
        // An operator's scope is that of the sandbox that was acted on.
        if (record.is(EventType.OPERATOR)) {
            if (!record.text("by").isEmpty()) {
                actor.putObject("user").put("name", record.text("by"));
            }
        } else if (!scope.user().isEmpty() && !record.is(EventType.TOKEN)) {
            actor.putObject("user").put("name", scope.user()).put("domain", scope.tenant());
        }
        ObjectNode device = event.putObject("device");
        if (scope.vm().isEmpty()) {
            device.put("type_id", 1).put("type", "Server").put("hostname", producer.host());
        } else {
            device.put("type_id", 6)
                    .put("type", "Virtual")
                    .put("uid", scope.vm())
                    .put("name", vmName(scope));
        }
    }

    private static void outcome(AuditRecord record, ObjectNode event) {
        boolean refused = record.denied() && !record.is(EventType.SUMMARY);
        if (refused) {
            event.put("action_id", 2)
                    .put("action", "Denied")
                    .put("disposition_id", 2)
                    .put("disposition", "Blocked");
        } else if (record.data().containsKey("allowed")) {
            event.put("action_id", 1)
                    .put("action", "Allowed")
                    .put("disposition_id", 1)
                    .put("disposition", "Allowed");
        } else {
            event.put("action_id", 3).put("action", "Observed");
        }
        boolean failed = refused
                || record.data().containsKey("error")
                || List.of("error", "cancelled").contains(record.text("outcome"))
                || record.text("result").equals("failed");
        if (!record.is(EventType.CALL_START) && !record.is(EventType.SUMMARY)) {
            event.put("status_id", failed ? 2 : 1).put("status", failed ? "Failure" : "Success");
        }
        putAny(event, "status_code", record.text("exit_code"));
        putAny(event, "status_detail", record.text(record.data().containsKey("error") ? "error" : "rule"));
        copyNumber(record, "millis", event, "duration");
    }

    private static void api(AuditRecord record, ObjectNode event) {
        AuditScope scope = record.scope();
        boolean byOperator = record.is(EventType.OPERATOR);
        ObjectNode api = event.putObject("api").put("operation", byOperator ? record.text("action") : scope.tool());
        api.putObject("service").put("name", PRODUCT);
        if (!scope.call().isEmpty()) {
            api.putObject("request").put("uid", scope.call());
        }
        event.putObject("src_endpoint").put("name", byOperator ? "operator" : "MCP client");
        if (!scope.sandbox().isEmpty()) {
            event.putArray("resources").addObject().put("type", "Sandbox").put("name", scope.sandbox());
        }
    }

    private static void entity(AuditRecord record, ObjectNode entity) {
        entity.put("type_id", 99);
        switch (record.type()) {
            case "policy" -> {
                entity.put("type_id", 5).put("type", "Policy").put("name", record.text("source"));
                entity.putObject("policy").put("name", record.text("source"));
                putAny(entity, "version", record.text("sha256"));
            }
            case "token" -> entity.put("type", "Token").put("uid", record.text("id"));
            case "secret" -> entity.put("type", "Secret").put("name", record.text("name"));
            case "sandbox.copy" ->
                entity.put("type", record.text("action").equals("snapshot") ? "Snapshot" : "Sandbox")
                        .put("name", record.text("to"));
            default ->
                entity.put("type", record.text("snapshot").equals("true") ? "Snapshot" : "Sandbox")
                        .put("name", record.scope().sandbox());
        }
    }

    private static void application(AuditRecord record, ObjectNode app) {
        if (record.is(EventType.PACKAGE)) {
            app.put("name", record.text("name"));
            putAny(app, "version", record.text("version"));
        } else {
            app.put("name", vmName(record.scope()));
            putAny(app, "uid", record.scope().vm());
            putAny(app, "version", record.text("template_version"));
        }
    }

    private static void connection(AuditRecord record, ObjectNode event) {
        source(record, event);
        ObjectNode target = event.putObject("dst_endpoint");
        place(target, record.text("host"));
        // With a proxy, the address is the proxy's.
        if (!record.data().containsKey("proxy")) {
            place(target, record.text("address"));
        }
        copyNumber(record, "port", target, "port");
        event.putObject("connection_info")
                .put("direction_id", 2)
                .put("direction", "Outbound")
                .put("protocol_name", "tcp")
                .put("protocol_num", 6);
        if (record.is(EventType.NET_CLOSE)) {
            event.putObject("traffic")
                    .put("bytes_out", record.number("sent_bytes"))
                    .put("bytes_in", record.number("received_bytes"));
        }
    }

    private static void request(AuditRecord record, OcsfKind kind, ObjectNode event) {
        connection(record, event);
        ObjectNode request = event.putObject("http_request");
        if (!kind.isOther()) {
            request.put("http_method", record.text("method"));
        }
        ObjectNode url =
                request.putObject("url").put("hostname", record.text("host")).put("path", record.text("path"));
        copyNumber(record, "port", url, "port");
    }

    private static void source(AuditRecord record, ObjectNode event) {
        putAny(
                event.putObject("src_endpoint").put("name", vmName(record.scope())),
                "uid",
                record.scope().vm());
    }

    private static void file(ObjectNode file, String path, String action) {
        file.put("name", path.substring(path.lastIndexOf('/') + 1))
                .put("path", path)
                .put("type_id", action.equals("mkdir") ? 2 : 0);
    }

    private static void logIn(AuditRecord record, ObjectNode event) {
        String user = record.scope().user();
        event.putObject("user").put("name", user.isEmpty() ? "unknown" : user);
        event.putObject("service").put("name", PRODUCT);
        if (!record.text("address").isEmpty()) {
            place(event.putObject("src_endpoint"), record.text("address"));
        }
        putAny(event, "status_detail", record.text("reason"));
        copyNumber(record, "count", event, "count");
    }

    private static void place(ObjectNode endpoint, String nameOrAddress) {
        try {
            Host host = Host.parse(nameOrAddress);
            endpoint.put(
                    host instanceof Host.Address ? "ip" : "hostname",
                    host.toString().replaceAll("[\\[\\]]", ""));
        } catch (IllegalArgumentException e) {
            putAny(endpoint, "name", nameOrAddress);
        }
    }

    private static String vmName(AuditScope scope) {
        return scope.sandbox() + "/" + scope.tool();
    }

    private static void putAny(ObjectNode object, String name, String value) {
        if (!value.isEmpty()) {
            object.put(name, value);
        }
    }

    private static void copyNumber(AuditRecord record, String field, ObjectNode object, String name) {
        if (record.data().get(field) instanceof Number number) {
            object.put(name, number.longValue());
        }
    }
}
