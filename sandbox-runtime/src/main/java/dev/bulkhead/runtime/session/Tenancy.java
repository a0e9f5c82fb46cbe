package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.PolicySet;
import dev.bulkhead.policy.Quotas;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Which policy, and so which {@link Platform}, each tenant has now. */
public final class Tenancy implements AutoCloseable {
    /** Stands for every tenant that has no policy of its own. No tenant can have this name. */
    public static final String ANY_TENANT = "";

    private final Facilities facilities;
    private final Map<String, Platform> platforms = new HashMap<>();
    private volatile PolicySet policies;

    public Tenancy(PolicySet policies, Locations locations, MemoryBudget.Relief relief) {
        this.policies = policies;
        facilities = new Facilities(() -> this.policies.server(), locations, relief);
        facilities.mounts().hold(policies.all());
    }

    public Facilities facilities() {
        return facilities;
    }

    public PolicySet policies() {
        return policies;
    }

    public Quotas quotasOf(String tenant) {
        return policies.server().operations().quotasOf(tenant);
    }

    public synchronized Platform of(String tenant) {
        return platforms.computeIfAbsent(
                policies.tenants().containsKey(tenant) ? tenant : ANY_TENANT,
                key -> new Platform(policies.of(key), policies, facilities));
    }

    /** Returns the platforms that no tenant has any longer. Closing them is left to the caller. */
    public synchronized List<Platform> replace(PolicySet next) {
        facilities.mounts().hold(next.all());
        policies = next;
        List<Platform> retired = new ArrayList<>();
        platforms.entrySet().removeIf(entry -> {
            String tenant = entry.getKey();
            boolean stays = (tenant.equals(ANY_TENANT) || next.tenants().containsKey(tenant))
                    && entry.getValue().fits(next.of(tenant), next);
            return !stays && retired.add(entry.getValue());
        });
        return retired;
    }

    @Override
    public void close() throws IOException {
        List<Platform> all;
        synchronized (this) {
            all = List.copyOf(platforms.values());
        }
        all.forEach(Platform::close);
        facilities.close();
    }
}
