package dev.bulkhead.runtime.host;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Something of the server's of which each tenant may hold only a part, so that one cannot take it all. */
public final class TenantLimit {
    /** Whose bound is in the way. */
    public enum Bound {
        TENANT,
        SERVER
    }

    private final long forEach;
    private final long inAll;
    private final Map<String, Long> byTenant = new HashMap<>();
    private long taken;

    public TenantLimit(long forEach, long inAll) {
        this.forEach = forEach;
        this.inAll = inAll;
    }

    /** Takes all of the amount, or takes nothing and says why. */
    public synchronized Optional<Bound> take(String tenant, long amount) {
        if (byTenant.getOrDefault(tenant, 0L) + amount > forEach) {
            return Optional.of(Bound.TENANT);
        }
        if (taken + amount > inAll) {
            return Optional.of(Bound.SERVER);
        }
        add(tenant, amount);
        return Optional.empty();
    }

    /** For what the tenant had been granted before, as by a sandbox that is resumed. */
    public synchronized void takeRegardless(String tenant, long amount) {
        add(tenant, amount);
    }

    public synchronized void giveBack(String tenant, long amount) {
        add(tenant, -amount);
    }

    private void add(String tenant, long amount) {
        taken += amount;
        byTenant.merge(tenant, amount, Long::sum);
        byTenant.remove(tenant, 0L);
    }
}
