package dev.bulkhead.server.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.AuditSettings;
import dev.bulkhead.policy.AuditSettings.Content;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.secrets.Redaction;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the audit log is told of one call. Code, content and output are left out unless the policy asks for them. */
final class CallAudit {
    private static final int LONGEST_CONTENT = 16 << 10;
    private static final int LONGEST_FACT = 1024;
    private static final int MOST_PACKAGES = 100;

    private final AuditLog log;
    private final AuditTrail trail;
    private final Redaction redaction;
    private final Set<Content> include;
    private final AuditScope scope;
    private final Optional<TraceParent> trace;

    /** The name alone does not tell, since an operator's tool may have it. */
    private final boolean isEdit;

    private final long started = System.nanoTime();

    CallAudit(
            AuditLog log,
            AuditTrail trail,
            Redaction redaction,
            AuditSettings settings,
            AuditScope scope,
            Optional<TraceParent> trace,
            boolean isEdit) {
        this.log = log;
        this.trail = trail;
        this.redaction = redaction;
        this.include = settings.include();
        this.scope = scope;
        this.trace = trace;
        this.isEdit = isEdit;
    }

    /** Throws a {@link Fault} if the log cannot be written, and then the call must not run. */
    void start(Map<String, Object> arguments, Map<String, Object> facts, Approval approval) {
        AuditEvent event = event(EventType.CALL_START);
        event = switch (scope.tool()) {
            case "execute" ->
                code(
                        event.with(
                                "kind",
                                fact(arguments, "language")
                                        .filter(text -> !text.isEmpty())
                                        .orElse("bash")),
                        "code",
                        arguments.get("code"));
            case "read_file" -> event.withAny("path", fact(arguments, "path"));
            case "write_file" ->
                content(
                        event.withAny("path", fact(arguments, "path")),
                        Content.FILE_CONTENT,
                        "content",
                        arguments.get("content"));
            case "install_package" ->
                event.with("manager", fact(arguments, "manager").orElse("pip"))
                        .with("packages", packages(arguments.get("packages")));
            case "job" ->
                code(
                        event.with("action", fact(arguments, "action").orElse("wait"))
                                .withAny("job", fact(arguments, "id")),
                        "code",
                        arguments.get("input"));
            case "sandbox" ->
                event.withAny("action", fact(arguments, "action"))
                        .withAny("to", fact(arguments, "to"))
                        .withAny("snapshot", fact(arguments, "snapshot"))
                        .withAny("path", fact(arguments, "path"));
            default ->
                isEdit
                        ? event.withAny("path", fact(arguments, "path"))
                        : code(event.with("kind", "arguments"), "arguments", ApprovalPrompts.asJson(arguments));
        };
        if (scope.tool().equals("execute") && arguments.get("stdin") instanceof String stdin) {
            // A shell or an interpreter may take its code from there.
            event = content(event.with("stdin_sha256", sha256(stdin)), Content.CODE, "stdin", stdin);
        }
        if (scope.tool().equals("execute")
                && String.valueOf(arguments.get("terminal")).strip().equalsIgnoreCase("true")) {
            event = event.with("terminal", true);
        }
        for (Map.Entry<String, Object> fact : new TreeMap<>(facts).entrySet()) {
            event = event.with(
                    fact.getKey(), fact.getValue() instanceof String text ? clip(text, LONGEST_FACT) : fact.getValue());
        }
        log.record(
                approval == Approval.NOT_ASKED
                        ? event
                        : event.with("approval", approval.name().toLowerCase(Locale.ROOT)));
    }

    /** As {@link #start}, for what a person types at a terminal. It is treated as stdin is. */
    void typed(String keys) {
        log.record(content(
                event(EventType.TERMINAL_INPUT)
                        .with("stdin_sha256", sha256(keys))
                        .with("stdin_bytes", keys.getBytes(UTF_8).length),
                Content.CODE,
                "stdin",
                keys));
    }

    void end(CallOutcome result) {
        AuditEvent event = ending(result.isError() ? "error" : "ok");
        for (String field :
                List.of("error", "exit_code", "timed_out", "job", "status", "sent_bytes", "received_bytes")) {
            Object value = result.fields().get(field);
            if (value instanceof Integer
                    || value instanceof Long
                    || value instanceof Boolean
                    || (value instanceof String text && text.matches("[a-z0-9_-]{1,40}"))) {
                event = event.with(field, value);
            }
        }
        if (result.isError()
                && Stream.of(Fault.Code.values())
                        .anyMatch(code -> code.isDenial()
                                && code.id().equals(result.fields().get("error")))) {
            // Further lines may be a program's output.
            event = event.with("allowed", false)
                    .with("rule", clip(result.text().lines().findFirst().orElse(""), LONGEST_FACT));
        }
        // An edit that is refused quotes the file too.
        boolean isFile = isEdit || (scope.tool().equals("read_file") && !result.isError());
        trail.keep(content(
                event, isFile ? Content.FILE_CONTENT : Content.OUTPUT, isFile ? "content" : "output", result.text()));
    }

    /** For a call that gave no result. */
    void abandon(boolean cancelled) {
        trail.keep(cancelled ? ending("cancelled") : ending("error").with("error", "internal"));
    }

    private AuditEvent event(EventType type) {
        return new AuditEvent(type, scope).withAny(TraceParent.NAME, trace.map(TraceParent::toString));
    }

    private AuditEvent ending(String outcome) {
        return event(EventType.CALL_END)
                .with("outcome", outcome)
                .with("millis", (System.nanoTime() - started) / 1_000_000);
    }

    private AuditEvent code(AuditEvent event, String field, @Nullable Object code) {
        return code instanceof String text
                ? content(
                        event.with("code_sha256", sha256(text)).with("code_bytes", text.getBytes(UTF_8).length),
                        Content.CODE,
                        field,
                        text)
                : event;
    }

    private AuditEvent content(AuditEvent event, Content kind, String field, @Nullable Object value) {
        return include.contains(kind) && value instanceof String text
                ? event.with(field, clip(text, LONGEST_CONTENT))
                : event;
    }

    private Optional<String> fact(Map<String, Object> arguments, String name) {
        return arguments.get(name) instanceof String text ? Optional.of(clip(text, LONGEST_FACT)) : Optional.empty();
    }

    private List<String> packages(@Nullable Object given) {
        Stream<?> each = given instanceof List<?> list ? list.stream() : Stream.ofNullable(given);
        return each.limit(MOST_PACKAGES)
                .map(item -> clip(String.valueOf(item), LONGEST_FACT))
                .toList();
    }

    /** Secrets go first, or the cut could leave a part of one that nothing would know. */
    private String clip(String text, int most) {
        String cleared = redaction.apply(text);
        return cleared.length() <= most ? cleared : cleared.substring(0, most) + "[cut]";
    }

    private static String sha256(String text) {
        return Hashes.of(text.getBytes(UTF_8));
    }
}
