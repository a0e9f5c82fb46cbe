package dev.bulkhead.runtime.packages;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.registry.PackageCache;
import dev.bulkhead.runtime.session.ToolSessions;
import java.nio.file.Path;

/** What installs under one policy work with. */
public record Installations(Policy policy, PackageCache cache, ToolSessions sessions, AuditTrail trail, Path state) {
    /** Throws a {@link Fault} if the policy refuses the request as it stands. */
    public Installation request(Specifiers wanted, AuditScope scope) {
        return new Installation(this, wanted, scope);
    }
}
