package dev.bulkhead.runtime.tenant;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.mounts.HostMounts;
import dev.bulkhead.runtime.packages.Installations;
import dev.bulkhead.runtime.packages.ToolImages;
import dev.bulkhead.runtime.registry.PackageCache;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.session.Backends;
import dev.bulkhead.runtime.session.HostServices;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.session.TemplateBuilds;
import dev.bulkhead.runtime.session.ToolSessions;
import dev.bulkhead.runtime.templates.building.VmLayerBuilder;
import java.util.ArrayList;
import java.util.List;

/**
 * All that runs under one policy, put together. A changed policy gets a new one, and nothing in it ever changes. Other
 * classes are given the parts that they use.
 */
public final class PolicyRuntime implements AutoCloseable {
    private final Policy policy;
    private final Locations locations;
    private final SecretStore secrets;
    private final Redaction redaction;
    private final Egress egress;
    private final PackageCache packageCache;
    private final Backends.Drivers drivers;
    private final VmLayerBuilder layerBuilder;
    private final TemplateBuilds templates;
    private final HostMounts mounts;
    private final AuditTrail trail;
    private final ToolSessions sessions;
    private final Installations installations;
    private final ToolImages toolImages;
    private final List<Runnable> beforeClose = new ArrayList<>();
    private boolean closed;

    PolicyRuntime(Policy policy, PolicySet policies, HostServices host) {
        this.policy = policy;
        locations = host.locations();
        secrets = new SecretStore(policy, System.getenv());
        redaction = new Redaction(policy, secrets);
        egress =
                new Egress(policy, secrets).keepingAuthorityIn(locations.state().resolve("egress"));
        packageCache = new PackageCache(policy, egress, locations.cache());
        drivers = host.backends().under(policy);
        layerBuilder = new VmLayerBuilder(policy, egress, packageCache, drivers::qemu);
        templates = new TemplateBuilds(host.templates(), layerBuilder, drivers);
        mounts = locations.hostMounts(policy, policies);
        trail = new AuditTrail(host.audit(), AuditScope.SERVER, redaction::apply);
        sessions = new ToolSessions(policy, host, egress, mounts, redaction);
        installations = new Installations(policy, packageCache, sessions, trail, locations.state());
        toolImages = new ToolImages(policy, templates, installations);
    }

    /** Whether one made from these would give its VMs just what this one does. */
    boolean fits(Policy other, PolicySet policies) {
        return policy.grantsTheSameAs(other) && mounts.protectsTheSameAs(locations.hostMounts(other, policies));
    }

    /** Its {@code operations} may be out of date, since changing those alone makes no new runtime. */
    public Policy policy() {
        return policy;
    }

    public SecretStore secrets() {
        return secrets;
    }

    public Redaction redaction() {
        return redaction;
    }

    /** For events that bring their own scope. It takes this policy's secrets out of them. */
    public AuditTrail trail() {
        return trail;
    }

    public PackageCache packageCache() {
        return packageCache;
    }

    public Backends.Drivers drivers() {
        return drivers;
    }

    public VmLayerBuilder layerBuilder() {
        return layerBuilder;
    }

    public TemplateBuilds templates() {
        return templates;
    }

    public ToolSessions sessions() {
        return sessions;
    }

    public Installations installations() {
        return installations;
    }

    public ToolImages toolImages() {
        return toolImages;
    }

    /** Ends every connection, and refuses new ones. */
    public void disconnect() {
        egress.disconnect();
    }

    /** For what a higher layer runs under this policy. If that has been retired already, the step runs at once. */
    public synchronized void beforeClose(Runnable step) {
        if (closed) {
            step.run();
        } else {
            beforeClose.add(step);
        }
    }

    /** Ends every VM that still runs under this policy. */
    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        beforeClose.forEach(Runnable::run);
        sessions.close();
        toolImages.close();
        packageCache.close();
        egress.close();
        trail.close();
    }
}
