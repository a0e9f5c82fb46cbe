package dev.bulkhead.server.hosted;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.packages.ToolImages;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.runtime.session.ToolSessions;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import java.nio.file.Path;

/** What the hosted servers of one policy work with. */
public record ServerHosting(
        Policy policy, ToolImages images, ToolSessions sessions, Redaction redaction, AuditLog audit, Path state) {
    public static ServerHosting of(PolicyRuntime runtime, Sandboxes sandboxes) {
        return new ServerHosting(
                runtime.policy(),
                runtime.toolImages(),
                runtime.sessions(),
                runtime.redaction(),
                sandboxes.audit(),
                sandboxes.locations().state());
    }
}
