package dev.bulkhead.runtime.audit.suggest;

import dev.bulkhead.runtime.audit.Printable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A change of policy, with what it leaves denied. */
public final class Suggestion {
    private static final String WARNING =
            "Review each entry: a model, or text that it read, can provoke a denial on purpose to get it listed here.";

    /** Both parts are printable. */
    record Refusal(String what, String reason) {}

    private final String source;
    private final List<KeyChange> changes;
    private final Map<Refusal, Occurrences> withheld;
    private final List<String> notes;

    Suggestion(String source, List<KeyChange> changes, Map<Refusal, Occurrences> withheld, List<String> notes) {
        this.source = source;
        this.changes = changes;
        this.withheld = withheld;
        this.notes = notes;
    }

    /** One YAML document, in which all but the change is comment. */
    public String yaml() {
        List<String> lines = new ArrayList<>();
        if (changes.isEmpty()) {
            lines.add("# There is nothing to suggest for the policy " + Printable.word(source) + ".");
        } else {
            lines.add("# A suggestion for the policy " + Printable.word(source) + ". Nothing has been changed.");
            lines.add("# " + WARNING);
            lines.add("# Each list is whole: it has today's entries too, and replaces the list at that key.");
        }
        List<String> open = List.of();
        for (KeyChange change : changes) {
            addChange(lines, open, change);
            open = change.key();
        }
        if (!withheld.isEmpty()) {
            lines.addAll(List.of("", "# Not suggested:"));
            withheld.forEach((refusal, seen) -> {
                lines.add("# - " + refusal.what() + " (" + seen.text() + ")");
                lines.add("#   " + refusal.reason());
            });
        }
        if (!notes.isEmpty()) {
            lines.add("");
            notes.forEach(note -> lines.add("# " + note));
        }
        return String.join("\n", lines) + "\n";
    }

    private static void addChange(List<String> lines, List<String> open, KeyChange change) {
        List<String> key = change.key();
        int depth = 0;
        while (depth < open.size() && open.get(depth).equals(key.get(depth))) {
            depth++;
        }
        for (; depth < key.size() - 1; depth++) {
            lines.add("  ".repeat(depth) + key.get(depth) + ":");
        }
        String indent = "  ".repeat(depth);
        if (change.isList()) {
            lines.add(indent + key.get(depth) + ":");
        }
        for (KeyChange.Entry entry : change.entries()) {
            lines.add(indent
                    + (change.isList() ? "  - " : key.get(depth) + ": ")
                    + flow(entry.value())
                    + entry.seen()
                            .map(seen ->
                                    "  # new: " + seen.text() + (entry.remark().isEmpty() ? "" : "; " + entry.remark()))
                            .orElse(""));
        }
    }

    private static String flow(Object value) {
        if (value instanceof Map<?, ?> fields) {
            return fields.entrySet().stream()
                    .map(field -> field.getKey() + ": " + flow(field.getValue()))
                    .collect(Collectors.joining(", ", "{", "}"));
        }
        return value instanceof List<?> items
                ? items.stream().map(Suggestion::flow).collect(Collectors.joining(", ", "[", "]"))
                : Printable.quoted(value.toString());
    }

    /** The same, for JSON. */
    public Map<String, Object> toMap() {
        Map<String, Object> map = new LinkedHashMap<>();
        map.put("policy", source);
        map.put("warning", WARNING);
        map.put("changes", changes.stream().map(Suggestion::fields).toList());
        List<Map<String, Object>> refusals = new ArrayList<>();
        withheld.forEach(
                (refusal, seen) -> refusals.add(fields("what", refusal.what(), seen, "reason", refusal.reason())));
        map.put("not_suggested", refusals);
        map.put("notes", notes);
        return map;
    }

    private static Map<String, Object> fields(KeyChange change) {
        List<Object> values =
                change.entries().stream().map(KeyChange.Entry::value).toList();
        Map<String, Object> map = new LinkedHashMap<>();
        map.put("key", String.join(".", change.key()));
        map.put("value", change.isList() ? values : values.get(0));
        map.put(
                "new",
                change.entries().stream()
                        .flatMap(
                                entry -> entry
                                        .seen()
                                        .map(seen -> fields("entry", entry.value(), seen, "remark", entry.remark()))
                                        .stream())
                        .toList());
        return map;
    }

    private static Map<String, Object> fields(
            String name, Object value, Occurrences seen, String lastName, String lastValue) {
        Map<String, Object> map = new LinkedHashMap<>();
        map.put(name, value);
        map.put("count", seen.count());
        map.put("last", seen.last().toString());
        map.put(lastName, lastValue);
        return map;
    }
}
