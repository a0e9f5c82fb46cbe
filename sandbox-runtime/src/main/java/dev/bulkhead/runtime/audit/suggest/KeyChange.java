package dev.bulkhead.runtime.audit.suggest;

import dev.bulkhead.policy.tools.ToolPolicy;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The new value of one key. A list is whole, since it replaces the old one.
 *
 * @param key its path from the top of the file
 * @param entries the list's items, or else the one value
 */
record KeyChange(List<String> key, boolean isList, List<Entry> entries) {
    /**
     * @param value text, or lists and maps of text
     * @param seen empty for an entry that is in the policy as it is
     */
    record Entry(Object value, Optional<Occurrences> seen, String remark) {
        static Entry kept(Object value) {
            return new Entry(value, Optional.empty(), "");
        }
    }

    static List<String> keyOf(ToolPolicy tool, String... below) {
        return Stream.concat(Stream.of(tool.kind().section(), tool.name().id()), Stream.of(below))
                .toList();
    }
}
