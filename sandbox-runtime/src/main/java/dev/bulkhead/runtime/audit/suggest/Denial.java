package dev.bulkhead.runtime.audit.suggest;

import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.Printable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One thing that was refused. A guest chose the text of its facts, so nothing in them is trusted.
 *
 * @param facts those of the record's fields that say what was asked for, and the rule that refused it
 */
record Denial(String type, String tool, Map<String, String> facts, boolean clipped) {
    /** In the order in which they are judged: a rule for a request or a port also lets the name be looked up. */
    static final List<String> TYPES = List.of("net.request", "net.connect", "net.lookup", "file", "package");

    private static final List<String> FIELDS =
            List.of("name", "host", "port", "address", "method", "path", "to", "action", "manager", "rule");
    private static final int LONGEST_FACT = 1024;

    static Denial of(AuditRecord record) {
        Map<String, String> facts = new HashMap<>();
        boolean clipped = false;
        for (String field : FIELDS) {
            String text = record.text(field);
            clipped |= !field.equals("rule")
                    && (text.length() > LONGEST_FACT || record.clipped().contains(field));
            if (!text.isEmpty()) {
                facts.put(field, text.substring(0, Math.min(text.length(), LONGEST_FACT)));
            }
        }
        return new Denial(record.type(), record.scope().tool(), Map.copyOf(facts), clipped);
    }

    String fact(String name) {
        return facts.getOrDefault(name, "");
    }

    /** Printable. */
    String describe() {
        String endpoint = fact("host") + ":" + fact("port");
        return Printable.word(tool) + " "
                + switch (type) {
                    case "net.lookup" -> "looking up " + word(fact("name"));
                    case "net.connect" -> "connecting to " + word(endpoint);
                    case "net.request" -> "sending " + word(fact("method")) + " " + word(endpoint + fact("path"));
                    case "file" -> (fact("action").equals("read") ? "reading " : "changing ") + word(fact("path"));
                    default -> "getting the " + word(fact("manager")) + " package " + word(fact("name"));
                };
    }

    /** For what the policy's functions cannot judge from the record. */
    DenialOutcome asRecorded() {
        return new DenialOutcome.Withheld("the log says " + Printable.quoted(fact("rule")));
    }

    private static String word(String text) {
        return Printable.word(text.length() > 260 ? text.substring(0, 260) + "..." : text);
    }
}
