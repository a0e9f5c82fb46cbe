package dev.bulkhead.runtime.guest;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.Map;

/**
 * What the guest says of its resources. It serves to explain results, never to enforce a limit.
 *
 * @param memoryKills how many processes have been killed for lack of memory since the VM started
 * @param refusedForks how often the process limit has been met since the VM started
 * @param groups the number of processes in each group that has any
 */
public record GuestUsage(long memoryKills, long refusedForks, long diskFree, Map<String, Integer> groups) {
    static GuestUsage parse(JsonNode usage) {
        Map<String, Integer> groups = new HashMap<>();
        usage.path("groups")
                .properties()
                .forEach(group -> groups.put(group.getKey(), group.getValue().asInt()));
        return new GuestUsage(
                usage.path("memoryKills").asLong(),
                usage.path("refusedForks").asLong(),
                usage.path("diskFree").asLong(),
                Map.copyOf(groups));
    }
}
