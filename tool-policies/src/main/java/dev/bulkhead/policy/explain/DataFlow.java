package dev.bulkhead.policy.explain;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.OrderedMaps;
import dev.bulkhead.policy.values.ToolName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** A place that one tool can write and others can read, so that their separate VMs do not keep data apart. */
record DataFlow(ToolName from, List<ToolName> to, String through) {
    static List<DataFlow> in(Policy policy) {
        List<ToolPolicy> tools =
                policy.tools().values().stream().filter(ToolPolicy::enabled).toList();
        List<DataFlow> flows = new ArrayList<>();
        for (ToolPolicy writer : tools) {
            Map<String, List<ToolName>> readers = new LinkedHashMap<>();
            for (ToolPolicy reader : tools) {
                if (!reader.name().equals(writer.name())) {
                    shared(writer, reader)
                            .forEach(place -> readers.computeIfAbsent(place, key -> new ArrayList<>())
                                    .add(reader.name()));
                }
            }
            readers.forEach((place, names) -> flows.add(new DataFlow(writer.name(), names, place)));
        }
        return flows;
    }

    private static Set<String> shared(ToolPolicy writer, ToolPolicy reader) {
        Set<String> places = new LinkedHashSet<>();
        if (writer.workspace().canWrite()) {
            writer.volumes().stream()
                    .filter(reader.volumes()::contains)
                    .forEach(volume -> places.add(volume.toString()));
        }
        for (Mount written : writer.mounts()) {
            for (Mount read : written.access().canWrite() ? reader.mounts() : List.<Mount>of()) {
                if (written.host().startsWith(read.host())) {
                    places.add("host path " + written.host());
                } else if (read.host().startsWith(written.host())) {
                    places.add("host path " + read.host());
                }
            }
        }
        if (writer.name().equals(ToolName.INSTALL_PACKAGE)
                && reader.name().isBuiltIn()
                && !reader.name().equals(ToolName.WRITE_FILE)) {
            places.add("installed packages");
        }
        return places;
    }

    String text() {
        return "from " + from.id() + " to " + to.stream().map(ToolName::id).collect(Collectors.joining(" and "))
                + " through " + through;
    }

    Map<String, Object> toMap() {
        return OrderedMaps.of(
                "from", from.id(), "to", to.stream().map(ToolName::id).toList(), "through", through);
    }
}
