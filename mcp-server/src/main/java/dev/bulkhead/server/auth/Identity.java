package dev.bulkhead.server.auth;

import dev.bulkhead.policy.Tenant;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.server.protocol.Caller;
import java.time.Instant;

/**
 * Whom a credential stands for.
 *
 * @param credential names it among those of its kind, and is no secret
 * @param expires {@link Instant#MAX} for never
 */
public record Identity(Caller caller, Role role, Kind kind, String credential, Instant expires) {
    public enum Kind {
        SERVER_TOKEN,
        STORED_TOKEN,
        OAUTH,
        CONSOLE
    }

    /** The one rule for what a reader is shown. */
    public boolean sees(String tenant, String user) {
        return caller.tenant().equals(tenant)
                && (role.readsTenant() || caller.user().equals(user));
    }

    /** Empty for any other kind of credential. */
    public String storedTokenId() {
        return kind == Kind.STORED_TOKEN ? credential : "";
    }

    public AuditScope scope() {
        return AuditScope.of(caller.tenant(), caller.user());
    }

    /** Returns the name, or throws an IllegalArgumentException that says why no credential may have it. */
    static String checkTenant(String name) {
        if (Tenant.checkName(name).equals(Tenant.LOCAL)) {
            throw new IllegalArgumentException("the tenant " + Tenant.LOCAL + " is kept for callers without HTTP");
        }
        return name;
    }
}
