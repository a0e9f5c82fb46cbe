package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.runtime.sandbox.Owner;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.ArrayList;
import java.util.List;

/** The tools that one policy switches on. */
final class Menu {
    /** {@code needsApproval} says that the person is asked before each call. */
    record Item(Handler handler, ToolSpec spec, boolean needsApproval) {}

    private final Policy policy;
    private final List<Item> items = new ArrayList<>();

    Menu(Sandboxes sandboxes, Platform platform) {
        policy = platform.policy();
        offer(isOn(ToolName.EXECUTE), new ExecuteTool(sandboxes, policy));
        offer(isOn(ToolName.READ_FILE), new ReadFileTool(sandboxes, platform));
        offer(isOn(ToolName.WRITE_FILE), new WriteFileTool(sandboxes, policy));
        offer(isOn(ToolName.INSTALL_PACKAGE), new InstallPackageTool(sandboxes, policy));
        offer(isOn(ToolName.EXECUTE) || isOn(ToolName.INSTALL_PACKAGE), new JobTool(sandboxes));
        offer(
                !policy.lifecycle().actions().isEmpty(),
                new SandboxTool(sandboxes.keeper(), policy.lifecycle().actions()));
    }

    private boolean isOn(ToolName tool) {
        return policy.tool(tool).enabled();
    }

    private void offer(boolean enabled, Handler handler) {
        if (enabled) {
            ToolSpec spec = handler.spec();
            items.add(new Item(handler, spec, policy.needsApproval(spec.name())));
        }
    }

    List<Item> items(Owner owner) {
        return items;
    }
}
