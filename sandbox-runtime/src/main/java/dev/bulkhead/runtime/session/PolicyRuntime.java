package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.templates.building.VmLayerBuilder;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.mounts.HostMounts;
import dev.bulkhead.runtime.mounts.ServerMounts;
import dev.bulkhead.runtime.registry.PackageCache;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.templates.TemplateStore;
import dev.bulkhead.runtime.backend.Driver;
import dev.bulkhead.runtime.backend.qemu.QemuDriver;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/** What the tool sessions under one policy share. A changed policy gets a new platform. */
public final class PolicyRuntime implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(PolicyRuntime.class.getName());

    /** Something of a higher layer that lasts as long as a platform. */
    public interface Part extends AutoCloseable {
        @Override
        void close();
    }

    private final Policy policy;
    private final HostServices hostServices;
    private final SecretStore secrets;
    private final Egress egress;
    private final PackageCache packageCache;
    private final VmLayerBuilder builder;
    private final TemplateBuilds builds;
    private final HostMounts mounts;
    private final AuditTrail trail;
    private final WarmPool pool;
    private final Set<AutoCloseable> attached = new LinkedHashSet<>();
    private final Map<Class<?>, AutoCloseable> parts = new HashMap<>();
    private boolean closed;

    PolicyRuntime(Policy policy, PolicySet policies, HostServices hostServices) {
        this.policy = policy;
        this.hostServices = hostServices;
        Locations locations = hostServices.locations();
        secrets = new SecretStore(policy, System.getenv());
        egress =
                new Egress(policy, secrets).keepingAuthorityIn(locations.state().resolve("egress"));
        packageCache = new PackageCache(policy, egress, locations.cache());
        builder = new VmLayerBuilder(policy, egress, packageCache, this::hypervisor);
        builds = new TemplateBuilds(hostServices.templates(), builder);
        mounts = hostMounts(policy, policies, locations);
        trail = newTrail(AuditScope.SERVER);
        pool = new WarmPool(this, policy.lifecycle().warmPool());
    }

    public static HostMounts hostMounts(Policy policy, PolicySet policies, Locations locations) {
        List<Path> own = new ArrayList<>(locations.installation());
        own.add(locations.cache());
        return new HostMounts(policy, policies.all(), locations.state(), own);
    }

    /** Whether a platform made from these would give its VMs just what this one does. */
    boolean fits(Policy other, PolicySet policies) {
        return policy.grantsTheSameAs(other) && mounts.protectsTheSameAs(hostMounts(other, policies, locations()));
    }

    /** Its {@code operations} may be out of date, since changing those alone makes no new platform. */
    public Policy policy() {
        return policy;
    }

    public HostServices hostServices() {
        return hostServices;
    }

    public Locations locations() {
        return hostServices.locations();
    }

    /** For events that bring their own scope. It takes this policy's secrets out of them. */
    public AuditTrail trail() {
        return trail;
    }

    public AuditTrail newTrail(AuditScope scope) {
        return new AuditTrail(hostServices.audit(), scope, this::redact);
    }

    public String redact(String text) {
        return policy.secrets().isEmpty() ? text : secrets.redactor().redact(text);
    }

    public SecretStore secrets() {
        return secrets;
    }

    /** Empty if the policy has no secrets. */
    public Optional<Redactor> redactor() {
        return policy.secrets().isEmpty() ? Optional.empty() : Optional.of(secrets.redactor());
    }

    public Egress egress() {
        return egress;
    }

    public PackageCache packageCache() {
        return packageCache;
    }

    public TemplateStore templates() {
        return hostServices.templates();
    }

    public VmLayerBuilder builder() {
        return builder;
    }

    public HostMounts mounts() {
        return mounts;
    }

    public ServerMounts.ForTenant mountsOf(String tenant) {
        return hostServices.mounts().of(tenant);
    }

    /** Builds the template if it is missing. The build has a time limit of its own. */
    public Template template(String name, Consumer<String> progress) throws IOException, InterruptedException {
        return awaitTemplate(name, ChronoUnit.FOREVER.getDuration(), progress);
    }

    /** A host that cannot run VMs is told so before a template is built for it. */
    public Template awaitTemplate(String name, Duration patience, Consumer<String> progress)
            throws IOException, InterruptedException {
        hypervisor();
        return builds.await(name, patience, progress);
    }

    public QemuDriver hypervisor() throws IOException, InterruptedException {
        return hostServices.hypervisor(policy.unsafe().noJail());
    }

    WarmPool pool() {
        return pool;
    }

    public Driver driver(ToolPolicy tool) throws IOException, InterruptedException {
        return hostServices.driver(tool.backend(), policy.unsafe().noJail());
    }

    /** Closes something with this platform, the newest first. Throws a {@link Fault} if that has been closed already. */
    public synchronized void attach(AutoCloseable resource) {
        if (closed) {
            throw new Fault(
                    Fault.Code.STOPPED,
                    "The policy has just changed, or the server is stopping. Nothing was done. Try again.");
        }
        attached.add(resource);
    }

    /** The one {@code type} of this platform, made on first use and closed with it. */
    public synchronized <T extends Part> T part(Class<T> type, Function<PolicyRuntime, T> maker) {
        if (!parts.containsKey(type)) {
            T part = maker.apply(this);
            parts.put(type, part);
            attached.add(part);
            if (closed) {
                part.close();
            }
        }
        return type.cast(parts.get(type));
    }

    public synchronized boolean isClosed() {
        return closed;
    }

    public synchronized void detach(AutoCloseable resource) {
        attached.remove(resource);
    }

    /** Ends every VM that still runs under this policy. */
    @Override
    public void close() {
        List<AutoCloseable> resources;
        synchronized (this) {
            closed = true;
            resources = new ArrayList<>(attached);
        }
        Collections.reverse(resources);
        for (AutoCloseable resource : resources) {
            try {
                resource.close();
            } catch (Exception e) {
                LOG.log(System.Logger.Level.WARNING, "Could not stop something that ran under " + policy.source(), e);
            }
        }
        pool.close();
        packageCache.close();
        egress.close();
        trail.close();
    }
}
