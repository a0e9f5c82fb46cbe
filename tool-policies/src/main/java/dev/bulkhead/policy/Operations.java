package dev.bulkhead.policy;

import java.util.Map;
import java.util.Optional;

/**
 * The keys that belong to a server as a whole, and so not in a tenant's own policy.
 *
 * @param quotas of each tenant, where its entry does not say otherwise
 */
public record Operations(Map<String, Tenant> tenants, Quotas quotas, AuditSettings audit, Optional<Prices> prices) {
    public Quotas quotasOf(String tenant) {
        Tenant entry = tenants.get(tenant);
        return entry == null ? quotas : entry.quotas();
    }
}
