package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What is known of one server's tools, by its own names for them.
 *
 * @param program a hash of the policy's entry at the time of {@code seen}
 * @param accepted as first seen, or as the operator last accepted
 * @param seen as the server last listed them
 */
record Pins(String program, Map<String, JsonNode> accepted, Map<String, JsonNode> seen) {
    /** The tools that are as they were accepted. */
    Map<String, JsonNode> offered() {
        Map<String, JsonNode> same = new LinkedHashMap<>(seen);
        same.entrySet().removeIf(tool -> !tool.getValue().equals(accepted.get(tool.getKey())));
        return same;
    }

    List<Change> changes(Predicate<String> wanted) {
        return Stream.concat(seen.keySet().stream(), accepted.keySet().stream())
                .distinct()
                .filter(wanted)
                .map(name ->
                        new Change(name, Optional.ofNullable(accepted.get(name)), Optional.ofNullable(seen.get(name))))
                .filter(change -> !change.before().equals(change.after()))
                .toList();
    }

    /** Accepts just what was shown, whatever the server has listed since. */
    Pins accepting(List<Change> changes) {
        Map<String, JsonNode> next = new LinkedHashMap<>(accepted);
        for (Change change : changes) {
            change.after().ifPresentOrElse(after -> next.put(change.tool(), after), () -> next.remove(change.tool()));
        }
        return new Pins(program, next, seen);
    }
}
