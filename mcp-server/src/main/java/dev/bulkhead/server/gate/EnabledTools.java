package dev.bulkhead.server.gate;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.ToolName;

/** Which tools a policy switches on. The tool list and the gate both ask here, so they cannot disagree. */
public final class EnabledTools {
    private EnabledTools() {}

    /** {@code name} is the one that clients know the tool by. */
    public static boolean has(Policy policy, String name) {
        if (policy.isEditFile(name)) {
            // It shows what it reads.
            return policy.tool(ToolName.READ_FILE).enabled()
                    && policy.tool(ToolName.WRITE_FILE).enabled();
        }
        ToolName tool = new ToolName(name);
        if (tool.isBuiltIn() || policy.customTools().containsKey(tool)) {
            return policy.tool(tool).enabled();
        }
        return switch (name) {
            case "job" -> policy.tools().keySet().stream().anyMatch(other -> startsJobs(policy, other));
            case "sandbox" -> !policy.lifecycle().actions().isEmpty();
            default ->
                policy.servers().values().stream()
                        .anyMatch(server -> policy.tool(server.name()).enabled()
                                && name.startsWith(server.prefix())
                                && server.allows(name.substring(server.prefix().length())));
        };
    }

    private static boolean startsJobs(Policy policy, ToolName tool) {
        return policy.tool(tool).enabled() && !tool.equals(ToolName.READ_FILE) && !tool.equals(ToolName.WRITE_FILE);
    }
}
