package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.PolicyException;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A server's policy, with the policies that it names for tenants. */
public record PolicySet(Policy server, Map<String, Policy> tenants) {
    /** Reads the tenants' policies. Throws a {@link PolicyException} for one that cannot be used. */
    public static PolicySet load(Policy server) {
        Map<String, Policy> bySource = new HashMap<>();
        Map<String, Policy> tenants = new LinkedHashMap<>();
        server.operations()
                .tenants()
                .forEach((name, tenant) -> tenant.policy()
                        .ifPresent(source ->
                                tenants.put(name, bySource.computeIfAbsent(source, key -> loadForTenant(name, key)))));
        return new PolicySet(server, Collections.unmodifiableMap(tenants));
    }

    private static Policy loadForTenant(String tenant, String source) {
        Policy policy;
        try {
            policy = PolicyLoader.load(source);
        } catch (PolicyException e) {
            throw e.namedBy("tenants." + tenant + ".policy");
        }
        Policy plain = PolicyLoader.builtIn();
        if (!policy.operations().equals(plain.operations())
                || !policy.lifecycle().maxMemory().equals(plain.lifecycle().maxMemory())) {
            throw new PolicyException(
                    policy.source(),
                    0,
                    "is a tenant's policy, where tenants, quotas, audit, prices and lifecycle.max-memory would have no effect. Move them to the server's policy");
        }
        return policy;
    }

    public Policy of(String tenant) {
        return tenants.getOrDefault(tenant, server);
    }

    /** Each policy once, the server's first. */
    public List<Policy> all() {
        Map<String, Policy> bySource = new LinkedHashMap<>();
        tenants.values().forEach(policy -> bySource.put(policy.source(), policy));
        return Stream.concat(Stream.of(server), bySource.values().stream()).toList();
    }
}
