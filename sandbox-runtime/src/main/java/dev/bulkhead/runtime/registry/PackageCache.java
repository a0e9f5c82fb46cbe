package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.Template;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** A server's package cache. Nothing is read, made or connected until a guest asks for something. */
public final class PackageCache implements AutoCloseable {

    private final Registries registries;
    private final Upstream upstream;
    private final Path folder;
    private final long capacity;
    private final KeyLocks locks = new KeyLocks();
    private final Map<String, Downloads> byTenant = new ConcurrentHashMap<>();

    /** The cache keeps its files in {@code package-cache} under {@code cacheFolder}, which servers may share. */
    public PackageCache(Policy policy, Egress egress, Path cacheFolder) {
        SecretStore secrets = egress.secrets();
        this.registries = new Registries(policy, secrets);
        this.upstream = new Upstream(() -> new RegistryConnections(policy.network(), secrets, egress.upstreamTls()));
        this.folder = cacheFolder.resolve("package-cache");
        this.capacity = policy.packageSettings().cacheSize().bytes();
    }

    /** The cache as a VM sees it that works for the operator, who counts as one more tenant. */
    public CacheSession open(Template template) {
        return open(template, AuditScope.SERVER.tenant());
    }

    /** The cache as one installer sees it: under its own name alone. */
    public CacheSession open(Template template, String tenant) {
        return new CacheSession(registries, downloadsOf(tenant), template, Optional.empty());
    }

    /** The cache as a tool sees it that works on projects, whose lock files hold the registries' real names. */
    public CacheSession open(Template template, String tenant, ToolPolicy tool) {
        return new CacheSession(registries, downloadsOf(tenant), template, Optional.of(tool.egress()));
    }

    private Downloads downloadsOf(String tenant) {
        return byTenant.computeIfAbsent(
                tenant, key -> new Downloads(new CacheStore(folder, tenant, capacity), upstream, locks));
    }

    @Override
    public void close() {
        upstream.close();
    }
}
