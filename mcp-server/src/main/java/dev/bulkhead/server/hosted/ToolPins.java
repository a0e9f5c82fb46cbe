package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What is known of one server's tools, by its own names for them.
 *
 * @param program a hash of the policy's entry at the time of {@code seen}
 * @param accepted as first seen, or as the operator last accepted
 * @param seen as the server last listed them
 * @param seenBy the tenants whose instances did. One tenant's calls may steer its own instance, so what that lists
 *     withholds nothing from the others
 */
record ToolPins(String program, Map<String, JsonNode> accepted, Map<String, JsonNode> seen, Set<String> seenBy) {
    /** Stands in {@code seenBy} for an instance that had served no call, and so speaks for all tenants. */
    static final String EVERYONE = "";

    ToolPins(String program, Map<String, JsonNode> accepted, Map<String, JsonNode> seen) {
        this(program, accepted, seen, Set.of(EVERYONE));
    }

    /** Whether {@link #seen} tells of this tenant's instance. */
    boolean concerns(String tenant) {
        return seenBy.contains(EVERYONE) || seenBy.contains(tenant);
    }

    /** These pins, once a tenant's instance has listed its tools. */
    ToolPins after(String running, String tenant, Map<String, JsonNode> listed) {
        if (!running.equals(program) || tenant.equals(EVERYONE)) {
            return new ToolPins(running, accepted, listed);
        }
        Set<String> others = new HashSet<>(seenBy);
        if (listed.equals(seen)) {
            others.add(tenant);
            return concerns(tenant) || seen.equals(accepted) ? this : new ToolPins(program, accepted, seen, others);
        }
        others.remove(tenant);
        // Another tenant's change still waits for the operator.
        return listed.equals(accepted) && !others.isEmpty() && !others.contains(EVERYONE)
                ? new ToolPins(program, accepted, seen, others)
                : new ToolPins(program, accepted, listed, Set.of(tenant));
    }

    /** The tools that are as they were accepted. */
    Map<String, JsonNode> offered() {
        Map<String, JsonNode> same = new LinkedHashMap<>(seen);
        same.entrySet().removeIf(tool -> !tool.getValue().equals(accepted.get(tool.getKey())));
        return same;
    }

    List<PinDifference> changes(Predicate<String> wanted) {
        return Stream.concat(seen.keySet().stream(), accepted.keySet().stream())
                .distinct()
                .filter(wanted)
                .map(name -> new PinDifference(
                        name, Optional.ofNullable(accepted.get(name)), Optional.ofNullable(seen.get(name))))
                .filter(change -> !change.before().equals(change.after()))
                .toList();
    }

    /** Accepts just what was shown, whatever the server has listed since. */
    ToolPins accepting(List<PinDifference> changes) {
        Map<String, JsonNode> next = new LinkedHashMap<>(accepted);
        for (PinDifference change : changes) {
            change.after().ifPresentOrElse(after -> next.put(change.tool(), after), () -> next.remove(change.tool()));
        }
        return new ToolPins(program, next, seen, seenBy);
    }
}
