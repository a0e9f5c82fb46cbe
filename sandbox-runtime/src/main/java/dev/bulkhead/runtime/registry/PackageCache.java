package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.Template;
import java.nio.file.Path;

/** A server's package cache. Nothing is read, made or connected until a guest asks for something. */
public final class PackageCache implements AutoCloseable {

    private final Registries registries;
    private final Upstream upstream;
    private final Downloads downloads;

    /** The cache keeps its files in {@code package-cache} under {@code cacheFolder}, which servers may share. */
    public PackageCache(Policy policy, Egress egress, Path cacheFolder) {
        SecretStore secrets = egress.secrets();
        this.registries = new Registries(policy, secrets);
        this.upstream = new Upstream(() -> new Connections(policy.network(), secrets, egress.upstreamTls()));
        this.downloads = new Downloads(
                new Store(
                        cacheFolder.resolve("package-cache"),
                        policy.packageSettings().cacheSize().bytes()),
                upstream);
    }

    /** The cache as one VM sees it. */
    public CacheSession open(Template template) {
        return new CacheSession(registries, downloads, template);
    }

    @Override
    public void close() {
        upstream.close();
    }
}
