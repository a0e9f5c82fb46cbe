package dev.bulkhead.server.tools;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.session.PolicyRuntime;
import dev.bulkhead.server.hosted.HostedServers;
import dev.bulkhead.server.hosted.HostedTool;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The tools that one policy switches on. */
final class ToolCatalog {
    /** {@code needsApproval} says that the person is asked before each call. */
    record Item(ToolHandler handler, ToolSpec spec, boolean needsApproval) {}

    private record HostedItem(HostedTool tool, Item item) {}

    private final Sandboxes sandboxes;
    private final Policy policy;
    private final HostedServers servers;
    private final List<Item> items = new ArrayList<>();

    /** By the offered name. Only accepted tools get here, so no tenant can make it grow. */
    private final Map<String, HostedItem> hostedItems = new HashMap<>();

    ToolCatalog(Sandboxes sandboxes, PolicyRuntime runtime) {
        this.sandboxes = sandboxes;
        policy = runtime.policy();
        servers = HostedServers.of(runtime);
        offer(isOn(ToolName.EXECUTE), new ExecuteTool(sandboxes, policy));
        offer(isOn(ToolName.READ_FILE), new ReadFileTool(sandboxes, runtime));
        offer(isOn(ToolName.WRITE_FILE), new WriteFileTool(sandboxes, policy));
        offer(isOn(ToolName.INSTALL_PACKAGE), new InstallPackageTool(sandboxes, policy));
        offer(policy.tools().keySet().stream().anyMatch(this::startsJobs), new JobTool(sandboxes));
        offer(
                !policy.lifecycle().actions().isEmpty(),
                new SandboxTool(sandboxes.sandboxLifecycle(), policy.lifecycle().actions()));
        policy.customTools().forEach((name, tool) -> offer(isOn(name), new CustomToolHandler(sandboxes, policy, tool)));
    }

    private boolean isOn(ToolName tool) {
        return policy.tool(tool).enabled();
    }

    private boolean startsJobs(ToolName tool) {
        return isOn(tool) && !tool.equals(ToolName.READ_FILE) && !tool.equals(ToolName.WRITE_FILE);
    }

    private void offer(boolean enabled, ToolHandler handler) {
        if (enabled) {
            items.add(item(handler));
        }
    }

    private Item item(ToolHandler handler) {
        ToolSpec spec = handler.spec();
        return new Item(handler, spec, policy.needsApproval(spec.name()));
    }

    HostedServers servers() {
        return servers;
    }

    List<Item> items(String tenant) {
        List<HostedTool> now = servers.tools(tenant);
        synchronized (this) {
            return Stream.concat(items.stream(), now.stream().map(this::hostedItem))
                    .toList();
        }
    }

    private Item hostedItem(HostedTool tool) {
        return requireNonNull(hostedItems.compute(
                        tool.offeredName(),
                        (name, made) -> made != null && made.tool().equals(tool)
                                ? made
                                : new HostedItem(tool, item(new HostedToolHandler(sandboxes, tool)))))
                .item();
    }
}
