package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** How one of a server's tools differs from what was accepted. */
public record PinDifference(String tool, Optional<JsonNode> before, Optional<JsonNode> after) {
    public String kind() {
        return before.isEmpty() ? "new" : after.isEmpty() ? "removed" : "changed";
    }

    /** A line for each value that went ({@code -}) or came ({@code +}), whole, with nothing hidden from a terminal. */
    public List<String> lines() {
        Map<String, String> old = leaves(before);
        Map<String, String> now = leaves(after);
        Set<String> paths = new LinkedHashSet<>(now.keySet());
        if (after.isPresent()) {
            paths.addAll(old.keySet());
        }
        List<String> lines = new ArrayList<>();
        for (String path : paths) {
            if (!Objects.equals(old.get(path), now.get(path))) {
                Optional.ofNullable(old.get(path)).ifPresent(value -> lines.add("- " + path + ": " + value));
                Optional.ofNullable(now.get(path)).ifPresent(value -> lines.add("+ " + path + ": " + value));
            }
        }
        return lines.stream().map(ReplyRedactor::visible).toList();
    }

    private static Map<String, String> leaves(Optional<JsonNode> definition) {
        Map<String, String> leaves = new LinkedHashMap<>();
        definition.ifPresent(top -> flatten("", top, leaves));
        return leaves;
    }

    private static void flatten(String path, JsonNode node, Map<String, String> leaves) {
        if (node.isObject() && !node.isEmpty()) {
            node.properties().forEach(entry -> {
                String key =
                        entry.getKey().matches("[\\w$-]+") ? entry.getKey() : new TextNode(entry.getKey()).toString();
                flatten(path.isEmpty() ? key : path + "." + key, entry.getValue(), leaves);
            });
        } else {
            leaves.put(path, node.toString());
        }
    }
}
