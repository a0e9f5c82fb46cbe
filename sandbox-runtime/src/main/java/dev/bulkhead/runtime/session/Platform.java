package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.building.Builder;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.mounts.GitFolders;
import dev.bulkhead.runtime.mounts.HostMounts;
import dev.bulkhead.runtime.registry.PackageCache;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.templates.TemplateStore;
import dev.bulkhead.runtime.vm.Hypervisor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What all the tool sessions of one server share. Making one is quick, and looks for no QEMU yet. */
public final class Platform implements AutoCloseable {
    private final Policy policy;
    private final Locations locations;
    private final SecretStore secrets;
    private final Egress egress;
    private final PackageCache packageCache;
    private final TemplateStore templates;
    private final Builder builder;
    private final TemplateBuilds builds;
    private final HostMounts mounts;
    private final GitFolders gitFolders = new GitFolders();
    private final MemoryBudget memory;
    private @Nullable Hypervisor hypervisor;
    private boolean closed;

    /** {@code freeMemory} ends some VMs, and returns false when there are none left that it may end. */
    public Platform(Policy policy, Locations locations, BooleanSupplier freeMemory) {
        this.policy = policy;
        this.locations = locations;
        secrets = new SecretStore(policy, System.getenv());
        egress =
                new Egress(policy, secrets).keepingAuthorityIn(locations.state().resolve("egress"));
        packageCache = new PackageCache(policy, egress, locations.cache());
        templates = new TemplateStore(locations.cache(), locations.state());
        builder = new Builder(policy, egress, packageCache, this::hypervisor);
        builds = new TemplateBuilds(templates, builder);
        mounts = hostMounts(policy, locations);
        memory = new MemoryBudget(policy.lifecycle().maxMemory(), freeMemory);
    }

    public static HostMounts hostMounts(Policy policy, Locations locations) {
        List<Path> own = new ArrayList<>(locations.installation());
        own.add(locations.cache());
        return new HostMounts(policy, locations.state(), own);
    }

    public Policy policy() {
        return policy;
    }

    public Locations locations() {
        return locations;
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
        return templates;
    }

    public Builder builder() {
        return builder;
    }

    public HostMounts mounts() {
        return mounts;
    }

    public GitFolders gitFolders() {
        return gitFolders;
    }

    MemoryBudget memory() {
        return memory;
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

    /** A failure is not remembered, so mending the host needs no restart. */
    public synchronized Hypervisor hypervisor() throws IOException, InterruptedException {
        if (closed) {
            throw new IOException("the server is stopping");
        }
        if (hypervisor == null) {
            hypervisor = new Hypervisor(
                    locations.cache(), locations.state(), policy.unsafe().noJail());
        }
        return hypervisor;
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        packageCache.close();
        egress.close();
        gitFolders.close();
        templates.close();
        if (hypervisor != null) {
            hypervisor.close();
        }
    }
}
