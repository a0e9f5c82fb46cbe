package dev.bulkhead.server.hosted;

import dev.bulkhead.runtime.packages.ToolImage;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.function.Consumer;

/** Starts a hosted server's VM: in a sandbox that the call has a lease on, or apart from all sandboxes. */
interface VmStarter {
    ToolSession start(ToolImage image, Consumer<String> progress) throws IOException;
}
