package dev.bulkhead.server.hosted;

import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * One server's allowed tools, and which of them each tenant gets.
 *
 * @param accepted as they were accepted
 * @param unchanged those of them that the server last listed in that form
 */
record OfferedTools(List<HostedTool> accepted, List<HostedTool> unchanged, Predicate<String> seesChanges) {
    static final OfferedTools NONE = new OfferedTools(List.of(), List.of(), tenant -> true);

    static OfferedTools of(HostedServerState hosted, ToolPins pins) {
        List<HostedTool> accepted = pins.accepted().entrySet().stream()
                .filter(tool -> hosted.server.allows(tool.getKey()))
                .map(tool -> new HostedTool(hosted, tool.getKey(), tool.getValue()))
                .toList();
        Set<String> same = pins.offered().keySet();
        return new OfferedTools(
                accepted,
                accepted.stream().filter(tool -> same.contains(tool.name())).toList(),
                pins::concerns);
    }

    List<HostedTool> to(String tenant) {
        return seesChanges.test(tenant) ? unchanged : accepted;
    }
}
