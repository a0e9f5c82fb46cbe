package dev.bulkhead.runtime.audit.export;

import dev.bulkhead.runtime.audit.AuditRecord;
import java.util.List;
import java.util.Locale;

/** The OCSF class and activity of a record. */
record OcsfKind(EventClass eventClass, int activity, String activityName) {
    private static final int OTHER = 99;

    enum EventClass {
        BASE(0, "Base Event", "Uncategorized"),
        FILE(1001, "File System Activity", "System Activity"),
        EVENT_LOG(1008, "Event Log Activity", "System Activity"),
        AUTHENTICATION(3002, "Authentication", "Identity & Access Management"),
        ENTITY(3004, "Entity Management", "Identity & Access Management"),
        NETWORK(4001, "Network Activity", "Network Activity"),
        HTTP(4002, "HTTP Activity", "Network Activity"),
        DNS(4003, "DNS Activity", "Network Activity"),
        LIFECYCLE(6002, "Application Lifecycle", "Application Activity"),
        API(6003, "API Activity", "Application Activity");

        final int uid;
        final String caption;
        final String category;

        EventClass(int uid, String caption, String category) {
            this.uid = uid;
            this.caption = caption;
            this.category = category;
        }

        OcsfKind as(int activity, String name) {
            return new OcsfKind(this, activity, name);
        }
    }

    private static final List<String> METHODS =
            List.of("Connect", "Delete", "Get", "Head", "Options", "Post", "Put", "Trace");

    static OcsfKind of(AuditRecord record) {
        String type = record.type();
        return switch (type) {
            case "call.start", "call.end", "job.end" ->
                switch (record.scope().tool()) {
                    case "read_file" -> EventClass.API.as(2, "Read");
                    case "write_file", "edit_file" -> EventClass.API.as(3, "Update");
                    default -> EventClass.API.as(OTHER, type);
                };
            case "operator", "terminal.input", "file.changes" -> EventClass.API.as(OTHER, type);
            case "sandbox.start" ->
                switch (record.text("how")) {
                    case "new" -> EventClass.ENTITY.as(1, "Create");
                    case "resumed" -> EventClass.ENTITY.as(13, "Resume");
                    default -> EventClass.ENTITY.as(10, "Activate");
                };
            case "sandbox.pause" -> EventClass.ENTITY.as(12, "Suspend");
            case "sandbox.copy" -> EventClass.ENTITY.as(1, "Create");
            case "sandbox.end" ->
                record.text("reason").equals("stopped")
                        ? EventClass.ENTITY.as(11, "Deactivate")
                        : EventClass.ENTITY.as(4, "Delete");
            case "secret" -> EventClass.ENTITY.as(2, "Read");
            case "policy" ->
                record.text("action").equals("loaded")
                        ? EventClass.ENTITY.as(10, "Activate")
                        : EventClass.ENTITY.as(3, "Update");
            case "token" ->
                record.text("action").equals("created")
                        ? EventClass.ENTITY.as(1, "Create")
                        : EventClass.ENTITY.as(11, "Deactivate");
            case "vm.start" -> EventClass.LIFECYCLE.as(3, "Start");
            case "vm.end" -> EventClass.LIFECYCLE.as(4, "Stop");
            case "package" ->
                record.text("result").equals("fetched")
                        ? EventClass.LIFECYCLE.as(OTHER, "Fetch")
                        : EventClass.LIFECYCLE.as(1, "Install");
            case "net.lookup" -> EventClass.DNS.as(1, "Query");
            case "net.connect" ->
                record.denied()
                        ? EventClass.NETWORK.as(5, "Refuse")
                        : record.text("error").isEmpty()
                                ? EventClass.NETWORK.as(1, "Open")
                                : EventClass.NETWORK.as(4, "Fail");
            case "net.close" -> EventClass.NETWORK.as(2, "Close");
            case "net.request" ->
                METHODS.stream()
                        .filter(name -> name.toUpperCase(Locale.ROOT).equals(record.text("method")))
                        .map(name -> EventClass.HTTP.as(METHODS.indexOf(name) + 1, name))
                        .findFirst()
                        .orElse(EventClass.HTTP.as(OTHER, type));
            case "file" ->
                switch (record.text("action")) {
                    case "create", "mkdir", "link" -> EventClass.FILE.as(1, "Create");
                    case "read" -> EventClass.FILE.as(2, "Read");
                    case "write" -> EventClass.FILE.as(3, "Update");
                    case "delete" -> EventClass.FILE.as(4, "Delete");
                    case "rename" -> EventClass.FILE.as(5, "Rename");
                    case "attributes" -> EventClass.FILE.as(6, "Set Attributes");
                    default -> EventClass.FILE.as(OTHER, type);
                };
            case "login.failed" -> EventClass.AUTHENTICATION.as(1, "Logon");
            case "log.retention" -> EventClass.EVENT_LOG.as(2, "Delete");
            case "log.rotate" -> EventClass.EVENT_LOG.as(5, "Rotate");
            default ->
                !type.startsWith("log.")
                        ? EventClass.BASE.as(OTHER, type)
                        : record.text("reason").equals("disabled")
                                ? EventClass.EVENT_LOG.as(10, "Disable")
                                : EventClass.EVENT_LOG.as(OTHER, type);
        };
    }

    boolean isOther() {
        return activity == OTHER;
    }
}
