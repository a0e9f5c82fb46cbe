package dev.bulkhead.runtime.audit;

import dev.bulkhead.policy.values.Durations;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A record in one printable line. Fields that its sentence has no words for follow by name, so none is hidden. */
public final class RecordSummary {
    private static final int LONGEST_VALUE = 300;
    private static final int SHORT_HASH = 12;
    private static final Pattern FIELD = Pattern.compile("\\{(\\w+)}");
    private static final Pattern OPTIONAL = Pattern.compile("\\[([^\\]]*)]");

    /** A part in brackets is left out if the record lacks its field. */
    private static final Map<String, String> FORMS = Map.ofEntries(
            Map.entry("call.start", "call began[: {kind}][: {action}][: {path}][: {manager}][ {packages}]"),
            Map.entry("call.end", "call ended[: {outcome}][ ({error})][, exit code {exit_code}][, after {millis}]"),
            Map.entry("job.end", "job {job} ended[: {outcome}][ ({error})][, exit code {exit_code}][, after {millis}]"),
            Map.entry("terminal.input", "typed {stdin_bytes}[: {stdin}]"),
            Map.entry("sandbox.start", "sandbox started[: {how}]"),
            Map.entry("sandbox.pause", "sandbox paused[: {reason}]"),
            Map.entry("sandbox.copy", "{action} of {from} to {to}"),
            Map.entry("sandbox.end", "sandbox ended[: {reason}][, clean-up {cleanup}]"),
            Map.entry(
                    "vm.start",
                    "VM started[: {how}][, template {template}][ {template_version}][, {isolation}][ by {backend}]"
                            + "[ ({accelerator})][, {cpus} vCPU][, {memory_bytes} memory][, {disk_bytes} disk]"),
            Map.entry(
                    "vm.end",
                    "VM ended[: {reason}][, after {millis}][, sent {sent_bytes}][, received {received_bytes}]"
                            + "[, clean-up {cleanup}]"),
            Map.entry("package", "{manager} package {name}[ {version}][ {result}][ from {source}]"),
            Map.entry("net.lookup", "lookup of {name}"),
            Map.entry("net.connect", "connection to {host}:{port}[ at {address}][ failed: {error}]"),
            Map.entry(
                    "net.close",
                    "closed {host}:{port}[ at {address}][, after {millis}][, sent {sent_bytes}]"
                            + "[, received {received_bytes}]"),
            Map.entry("net.request", "request to {host}:{port}: {method} {path}"),
            Map.entry("file", "{action} {path}[ to {to}]"),
            Map.entry("file.changes", "{writes} writes and {deletes} deletes in its own folders"),
            Map.entry("secret", "secret {name} used[ by {how}][ for {host}][:{port}]"),
            Map.entry("summary", "{count} more of {of}[, {denied} denied]"),
            Map.entry("policy", "policy {action}[: {source}]"),
            Map.entry("login.failed", "log-in[ from {address}][ at {route}][: {reason}]"),
            Map.entry("token", "token {id} {action}[, role {role}]"),
            Map.entry("operator", "operator's {action}[ by {by}][ via {via}]"),
            Map.entry("log.checkpoint", "log signed[: {reason}]"),
            Map.entry("log.rotate", "log file finished"),
            Map.entry("log.retention", "records {from_seq} to {through_seq} removed by {by}"),
            Map.entry("log.torn", "an unfinished write left {torn_bytes}"),
            Map.entry("log.lost", "{count} events could not be written"),
            Map.entry("log.gap", "GAP: record {expected_seq} was gone or changed"));

    private RecordSummary() {}

    public static String of(AuditRecord record) {
        Map<String, Object> rest = new LinkedHashMap<>(record.data());
        String form = OPTIONAL.matcher(FORMS.getOrDefault(record.type(), record.type()))
                .replaceAll(part ->
                        FIELD.matcher(part.group(1)).results().allMatch(field -> rest.containsKey(field.group(1)))
                                ? "$1"
                                : "");
        StringBuilder line = new StringBuilder(record.denied() && !record.is(EventType.SUMMARY) ? "DENIED " : "");
        line.append(FIELD.matcher(form)
                .replaceAll(field -> Matcher.quoteReplacement(value(field.group(1), rest.remove(field.group(1))))));
        rest.remove("allowed");
        rest.remove("timed_out", false);
        rest.forEach((name, value) ->
                line.append("  ").append(Printable.word(name)).append('=').append(value(name, value)));
        if (!record.clipped().isEmpty()) {
            line.append("  clipped=").append(value("", record.clipped()));
        }
        return line.toString();
    }

    private static String value(String name, @Nullable Object value) {
        if (value instanceof Number number && name.endsWith("_bytes")) {
            return size(number.longValue());
        }
        if (value instanceof Number number && name.equals("millis")) {
            return Durations.format(Duration.ofMillis(number.longValue()));
        }
        if (value instanceof List<?> items) {
            return items.stream().map(item -> value("", item)).collect(Collectors.joining(", ", "(", ")"));
        }
        String text = value == null ? "?" : value.toString();
        if ((name.endsWith("sha256") || name.endsWith("_hash") || name.equals("template_version"))
                && text.matches("[0-9a-f]{32,}")) {
            return text.substring(0, SHORT_HASH);
        }
        return text.length() > LONGEST_VALUE
                ? Printable.quoted(text.substring(0, LONGEST_VALUE)) + "..."
                : Printable.word(text);
    }

    private static String size(long bytes) {
        int power = Math.min(4, (63 - Long.numberOfLeadingZeros(Math.max(1, bytes))) / 10);
        return power == 0
                ? bytes + "B"
                : String.format(Locale.ROOT, "%.1f%ciB", bytes / Math.pow(1024, power), "KMGT".charAt(power - 1))
                        .replace(".0", "");
    }
}
