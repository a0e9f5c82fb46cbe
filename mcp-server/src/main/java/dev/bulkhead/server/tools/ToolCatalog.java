package dev.bulkhead.server.tools;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.sandbox.SandboxTasks;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.server.gate.EnabledTools;
import dev.bulkhead.server.hosted.HostedServers;
import dev.bulkhead.server.hosted.HostedTool;
import dev.bulkhead.server.hosted.ServerHosting;
import dev.bulkhead.server.protocol.ToolSpec;
import dev.bulkhead.server.transfer.Links;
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

    private final SandboxTasks tasks;
    private final Policy policy;
    private final HostedServers servers;
    private final List<Item> items = new ArrayList<>();

    /** By the offered name. Only accepted tools get here, so no tenant can make it grow. */
    private final Map<String, HostedItem> hostedItems = new HashMap<>();

    ToolCatalog(Sandboxes sandboxes, PolicyRuntime runtime, Links links) {
        tasks = sandboxes.tasks();
        policy = runtime.policy();
        servers = new HostedServers(ServerHosting.of(runtime, sandboxes));
        runtime.beforeClose(servers::close);
        offer("execute", new ExecuteTool(tasks, policy, sandboxes.templates()));
        offer("read_file", new ReadFileTool(sandboxes.files(), policy, runtime.redaction()));
        offer("write_file", new WriteFileTool(sandboxes.files(), policy));
        if (policy.isEditFile(ToolName.EDIT_FILE)) {
            offer(ToolName.EDIT_FILE, new EditFileTool(sandboxes.files(), policy, runtime.redaction()));
        }
        offer("install_package", new InstallPackageTool(tasks, policy));
        offer("job", new JobTool(sandboxes.jobs()));
        offer("sandbox", new SandboxTool(sandboxes.lifecycle(), policy, runtime.redaction(), links));
        policy.customTools().forEach((name, tool) -> offer(name.id(), new CustomToolHandler(tasks, policy, tool)));
    }

    private void offer(String name, ToolHandler handler) {
        if (EnabledTools.has(policy, name)) {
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
                                : new HostedItem(tool, item(new HostedToolHandler(tasks, tool)))))
                .item();
    }
}
