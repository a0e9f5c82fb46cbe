package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.Mount;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.runtime.mounts.Ledger;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.packages.Kit;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Where a hosted server's VM can be started: in a sandbox, which is held until this is closed, or apart from all. */
public interface Berth extends AutoCloseable {
    ToolSession start(Kit kit, Consumer<String> progress) throws IOException, InterruptedException;

    /** What the sandbox has to tell the caller, such as that it is new. */
    default List<String> drainNotes() {
        return List.of();
    }

    @Override
    default void close() {}

    /** The VM gets the tool's mounts, and no volume. {@code written} counts what it adds to them. */
    static Berth apart(Platform platform, ToolPolicy tool, Scope scope, Ledger written) {
        return (kit, progress) -> {
            List<Share> shares = new ArrayList<>();
            for (Mount mount : tool.mounts()) {
                shares.add(platform.mounts().share(mount, tool, written, platform.mountsOf(scope.tenant())));
            }
            return kit.loadInto(ToolSession.start(
                    platform, new ToolSession.Plan(tool, kit.template(), shares, Map.of(), scope), progress));
        };
    }
}
