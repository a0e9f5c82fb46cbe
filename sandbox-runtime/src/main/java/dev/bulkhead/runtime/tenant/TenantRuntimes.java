package dev.bulkhead.runtime.tenant;

import dev.bulkhead.policy.Quotas;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.session.HostServices;
import dev.bulkhead.runtime.session.Locations;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Which policy, and so which {@link PolicyRuntime}, each tenant has now. */
public final class TenantRuntimes implements AutoCloseable {
    /** Stands for every tenant that has no policy of its own. No tenant can have this name. */
    public static final String ANY_TENANT = "";

    private final HostServices hostServices;
    private final Map<String, PolicyRuntime> runtimes = new HashMap<>();
    private volatile PolicySet policies;

    public TenantRuntimes(PolicySet policies, Locations locations) {
        this.policies = policies;
        hostServices = HostServices.open(() -> this.policies.server(), locations);
        hostServices.mounts().hold(policies.all());
    }

    public HostServices hostServices() {
        return hostServices;
    }

    public PolicySet policies() {
        return policies;
    }

    public Quotas quotasOf(String tenant) {
        return policies.server().operations().quotasOf(tenant);
    }

    public synchronized PolicyRuntime of(String tenant) {
        return runtimes.computeIfAbsent(
                policies.tenants().containsKey(tenant) ? tenant : ANY_TENANT,
                key -> new PolicyRuntime(policies.of(key), policies, hostServices));
    }

    /** Returns the runtimes that no tenant has any longer. Closing them is left to the caller. */
    public synchronized List<PolicyRuntime> replace(PolicySet next) {
        hostServices.mounts().hold(next.all());
        policies = next;
        List<PolicyRuntime> retired = new ArrayList<>();
        runtimes.entrySet().removeIf(entry -> {
            String tenant = entry.getKey();
            boolean stays = (tenant.equals(ANY_TENANT) || next.tenants().containsKey(tenant))
                    && entry.getValue().fits(next.of(tenant), next);
            return !stays && retired.add(entry.getValue());
        });
        return retired;
    }

    @Override
    public void close() throws IOException {
        List<PolicyRuntime> all;
        synchronized (this) {
            all = List.copyOf(runtimes.values());
        }
        all.forEach(PolicyRuntime::close);
        hostServices.close();
    }
}
