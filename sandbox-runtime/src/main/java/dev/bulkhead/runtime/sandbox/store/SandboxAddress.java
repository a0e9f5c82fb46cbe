package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.audit.AuditScope;

/** Picks a sandbox, or a snapshot. No connection plays a part, since some clients make a new one for each call. */
public record SandboxAddress(Owner owner, SandboxName name) {
    public AuditScope scope() {
        return AuditScope.of(owner.tenant(), owner.user()).inSandbox(name.text());
    }
}
