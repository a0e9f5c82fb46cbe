package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.OutputFolder;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxEvents;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SandboxManifest;
import dev.bulkhead.runtime.sandbox.store.SandboxOwnership;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.session.SandboxOptions;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A sandbox that this process holds: its folder, what is stored there, and its tool sessions. */
final class Sandbox {
    private static final int MAX_LAYERS = 100;

    /** A smaller change in size is not worth a usage record while the sandbox runs. */
    private static final long NOTABLE_BYTES = 1 << 20;

    /** How far the stored time of last use may fall behind. */
    private static final Duration STORE_USE_EVERY = Duration.ofSeconds(30);

    /** Stands for the policy that it was opened under. */
    final PolicyRuntime runtime;

    final SandboxAddress address;
    final SandboxFolder layout;
    final OutputFolder outputs;
    final SandboxVms vms;
    final SandboxFiles files;

    /** One install at a time, since each builds on those before it. */
    final Semaphore installing = new Semaphore(1, true);

    /** An edit reads a file and then writes it, and a write that came between would be lost. */
    final Semaphore writing = new Semaphore(1, true);

    final Semaphore uploads = new Semaphore(FileTransfers.MAX_UPLOADS, true);

    private final SandboxEvents events;
    private final DiskQuota quota;
    private final SandboxOwnership.Claim claim;
    private final SandboxManifest manifest;
    private final DiskUsage mounts;
    private final List<AutoCloseable> attached = new ArrayList<>();
    private Instant storedUse = Instant.EPOCH;
    private volatile long bytesBesideVolumes;
    private boolean closed;

    Sandbox(
            PolicyRuntime runtime,
            SandboxAddress address,
            SandboxFolder layout,
            SandboxManifest manifest,
            SandboxOwnership.Claim claim,
            SandboxStore store,
            DiskQuota quota)
            throws IOException {
        events = store.events;
        this.quota = quota;
        this.runtime = runtime;
        this.address = address;
        this.layout = layout;
        this.manifest = manifest;
        this.claim = claim;
        manifest.epoch = claim.epoch();
        files = new SandboxFiles(
                layout, store.bases, more -> quota.obstacle(address.owner().tenant(), more));
        mounts = new DiskUsage(manifest.bytesInMounts, manifest.filesInMounts);
        outputs = new OutputFolder(
                layout.output(),
                runtime.policy().tool(ToolName.EXECUTE).limits().disk());
        vms = new SandboxVms(runtime.sessions(), this);
    }

    /** Closes something when this process lets go of the sandbox. */
    synchronized void attach(AutoCloseable resource) {
        attached.add(resource);
    }

    /** A sandbox keeps the template that it first used, whatever is built later. */
    Template template(String name, Consumer<String> progress) throws IOException, InterruptedException {
        String id;
        synchronized (this) {
            id = manifest.templates.get(name);
        }
        if (id != null) {
            return runtime.templates().store().pinned(id);
        }
        Template template = runtime.templates().store().pin(runtime.templates().await(name, progress));
        synchronized (this) {
            manifest.templates.putIfAbsent(name, template.id());
            store();
        }
        return template(name, progress);
    }

    /** A tool's rights, with this sandbox's template. */
    ToolPolicy tool(ToolName name) {
        return options().appliedTo(runtime.policy().tool(name));
    }

    SandboxOptions options() {
        return manifest.options;
    }

    /** The new options bind at once, even if they cannot be stored. */
    synchronized void setOptions(SandboxOptions options) throws IOException {
        manifest.options = options;
        store();
    }

    synchronized boolean hasUsed(String template) {
        return manifest.templates.containsKey(template);
    }

    ToolSession.Plan plan(ToolName name, CallContext context) throws IOException, InterruptedException {
        ToolPolicy tool = tool(name);
        return plan(tool, template(tool.template(), context.progress()), context);
    }

    ToolSession.Plan plan(ToolPolicy tool, Template template, CallContext context) throws IOException {
        List<Share> shares = files.ownSharesOf(tool);
        for (Mount mount : tool.mounts()) {
            Share share = runtime.sessions().share(mount, tool, address.owner().tenant(), mounts);
            shares.removeIf(own -> own.at().equals(mount.at()));
            shares.add(mount.reviewed() ? files.underReview(share, mount, runtime.policy()) : share);
        }
        return new ToolSession.Plan(
                tool,
                template,
                shares,
                tool.packageCache()
                        ? Map.of(
                                Template.CACHE_HOST,
                                runtime.packageCache()
                                        .open(template, context.scope().tenant(), tool))
                        : Map.of(),
                context.scope(),
                tool.name().isBuiltIn() ? this::options : () -> SandboxOptions.NONE);
    }

    synchronized List<Path> layers() {
        return manifest.layers.stream().map(layout::layer).toList();
    }

    void requireRoomForLayer() {
        quota.require(address.owner().tenant(), 1);
        if (layers().size() >= MAX_LAYERS) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "This sandbox has had " + MAX_LAYERS
                            + " installs, which is the limit. Use a new sandbox, and install many packages in one call.");
        }
    }

    /** The layer counts from the moment that the manifest names it. */
    void addLayer(Path image, String asked) throws IOException {
        ToolPolicy installer = runtime.policy().tool(ToolName.INSTALL_PACKAGE);
        long size = Files.size(image);
        for (Path layer : layers()) {
            size += Files.size(layer);
        }
        if (size > installer.limits().disk().bytes()) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "Nothing was installed: this sandbox's packages would take more than "
                            + installer.limits().disk() + " (limits.disk). Use a new sandbox.");
        }
        quota.require(address.owner().tenant(), Files.size(image));
        String hash = Hashes.of(image);
        Folders.publish(image, layout.layer(hash));
        synchronized (this) {
            manifest.layers.add(hash);
            manifest.installs.put(hash, asked.substring(0, Math.min(asked.length(), 200)));
            try {
                store();
            } catch (IOException e) {
                manifest.layers.remove(manifest.layers.size() - 1);
                throw e;
            }
        }
        measure();
    }

    /** What it takes in the state folder: its volumes as they are, and the rest as last measured. Takes no lock. */
    long bytes() {
        return files.bytes() + bytesBesideVolumes;
    }

    void measure() {
        measure(NOTABLE_BYTES);
    }

    private void measure(long notable) {
        bytesBesideVolumes = vms.diskBytes()
                + Stream.of(layout.layers(), layout.output(), layout.jobs(), layout.paused())
                        .mapToLong(Folders::allocated)
                        .sum();
        synchronized (this) {
            long bytes = bytes();
            if (!closed && Math.abs(bytes - manifest.bytes) >= notable) {
                manifest.bytes = bytes;
                storeIfPossible();
                events.stores(SandboxStore.Kind.SANDBOX, address, bytes);
            }
        }
    }

    synchronized void note(String sentence) {
        if (!manifest.notes.contains(sentence)) {
            manifest.notes.add(sentence);
        }
    }

    synchronized List<String> drainNotes() {
        List<String> notes = List.copyOf(manifest.notes);
        manifest.notes.clear();
        if (!notes.isEmpty()) {
            storeIfPossible();
        }
        return notes;
    }

    synchronized void touch() {
        manifest.touch(runtime.policy().lifecycle());
        Duration expiry = runtime.policy().lifecycle().expireAfter();
        Duration lag = Duration.between(storedUse, manifest.lastUsed);
        if (lag.compareTo(STORE_USE_EVERY) > 0 || lag.compareTo(expiry.dividedBy(10)) > 0) {
            storeIfPossible();
        }
    }

    synchronized void setLive(boolean live) {
        if (manifest.live != live) {
            manifest.live = live;
            storeIfPossible();
        }
    }

    synchronized String id() {
        return manifest.id;
    }

    synchronized Instant lastUsed() {
        return manifest.lastUsed;
    }

    synchronized Instant expires() {
        return manifest.expires;
    }

    synchronized SandboxStatus describe(List<SandboxStatus.Vm> vms, List<String> jobs) {
        return SandboxStatus.of(address, manifest, SandboxStatus.State.RUNNING, vms, jobs);
    }

    /** A full disk must not keep a user from deleting files, so what is merely useful is stored if it can be. */
    private void storeIfPossible() {
        try {
            store();
        } catch (IOException e) {
            // The next attempt stores this too.
        }
    }

    private void store() throws IOException {
        if (!closed) {
            if (!claim.isCurrent()) {
                throw new IOException("a later owner has written to " + layout.folder());
            }
            manifest.bytesInMounts = mounts.bytes();
            manifest.filesInMounts = mounts.files();
            manifest.write(layout.folder());
            storedUse = manifest.lastUsed;
        }
    }

    /** Ends the VMs, and stores the manifest for the last time. */
    void shutDown(String reason) {
        vms.close(reason);
        measure(1);
        synchronized (this) {
            for (AutoCloseable resource : attached) {
                try {
                    resource.close();
                } catch (Exception e) {
                    // The sandbox is let go of all the same.
                }
            }
            storeIfPossible();
            closed = true;
        }
    }
}
