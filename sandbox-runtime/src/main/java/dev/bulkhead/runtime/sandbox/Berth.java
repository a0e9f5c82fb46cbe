package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.packages.ToolImage;
import dev.bulkhead.runtime.session.PolicyRuntime;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Where a hosted server's VM can be started: in a sandbox, which is held until this is closed, or apart from all. */
public interface Berth extends AutoCloseable {
    ToolSession start(ToolImage toolImage, Consumer<String> progress) throws IOException, InterruptedException;

    /** What the sandbox has to tell the caller, such as that it is new. */
    default List<String> drainNotes() {
        return List.of();
    }

    @Override
    default void close() {}

    /** The VM gets the tool's mounts, and no volume. {@code written} counts what it adds to them. */
    static Berth apart(PolicyRuntime runtime, ToolPolicy tool, AuditScope scope, DiskUsage written) {
        return (toolImage, progress) -> {
            List<Share> shares = new ArrayList<>();
            for (Mount mount : tool.mounts()) {
                shares.add(runtime.mounts().share(mount, tool, written, runtime.mountsOf(scope.tenant())));
            }
            return toolImage.loadInto(ToolSession.start(
                    runtime, new ToolSession.Plan(tool, toolImage.template(), shares, Map.of(), scope), progress));
        };
    }
}
