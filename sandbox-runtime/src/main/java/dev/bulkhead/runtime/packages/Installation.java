package dev.bulkhead.runtime.packages;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** One install, in a VM of its own. The sandbox gains all of it as one layer, or nothing. */
public final class Installation implements Task {

    private static final System.Logger LOG = System.getLogger(Installation.class.getName());

    /** What the packages are installed over. {@code owner} is the id of the one owner who may reuse the layer. */
    public record Base(String owner, Template template, List<Path> layers) {}

    /** A layer in a scratch folder, which closing removes. {@code image} is empty if nothing had to be added. */
    public record Built(Path scratch, Optional<Path> image, LayerContents contents, boolean reused)
            implements AutoCloseable {
        @Override
        public void close() throws IOException {
            Folders.delete(scratch);
        }
    }

    private final Installations with;
    private final PackageRules rules;
    private final Specifiers wanted;

    private final AuditScope scope;
    private final List<String> notes = new ArrayList<>();
    private volatile LayerContents added = new LayerContents(List.of(), List.of(), List.of());

    Installation(Installations with, Specifiers wanted, AuditScope scope) {
        this.scope = scope;
        this.with = with;
        this.rules = with.policy().packages(wanted.manager());
        this.wanted = wanted;

        try {
            wanted.check(rules);
        } catch (Fault fault) {
            recordFailure(fault);
            throw fault;
        }
    }

    /** Names the packages for a reader. */
    public String asked() {
        return String.join(", ", wanted.packages());
    }

    /** {@code vms} hears of each VM that is started for it. Follow this with {@link #recordSuccess} or {@link #recordFailure}. */
    public Built build(Base base, Consumer<ToolSession> vms, Consumer<String> progress)
            throws IOException, InterruptedException {
        base.template().requireInstaller(wanted.manager());
        CacheSession registry = with.cache().open(base.template(), scope.tenant());
        LayerCache recent = LayerCache.in(
                with.state(), scope.tenant(), with.policy().packageSettings().cacheSize());
        String key = key(base, registry);
        Path scratch = with.sessions().newScratchFolder();
        try {
            Path image = scratch.resolve("reused");
            Optional<LayerContents> earlier = recent.take(key, image, Instant.now())
                    .filter(found -> found.refusal(rules, Instant.now()).isEmpty());
            LayerContents contents;
            if (earlier.isPresent()) {
                contents = earlier.get();
                note(List.of("These packages come from the same install in another of your sandboxes, made"
                        + " within the last day. If a newer release is out, name its version."));
            } else {
                image = scratch.resolve("built");
                contents = install(base, vms, registry, image, asksForRecommended(), progress);
                keep(recent, key, image, contents);
            }
            if (contents.items().isEmpty()) {
                note(List.of("Nothing was added: the sandbox already has what was asked for."));
            }
            return new Built(
                    scratch,
                    contents.items().isEmpty() ? Optional.empty() : Optional.of(image),
                    contents,
                    earlier.isPresent());
        } catch (IOException | InterruptedException | RuntimeException e) {
            Folders.delete(scratch);
            throw e;
        }
    }

    /** Once the layer is in its place. {@code more} are sentences for the result. */
    public void recordSuccess(Built layer, List<String> more) {
        added = layer.contents();
        layer.contents().items().forEach(item -> record(item, layer.reused() ? "reused" : "installed"));
        note(layer.contents().notes(rules));
        note(more);
    }

    private void record(InstallReport.Item item, String result) {
        with.trail()
                .keep(about(item.name())
                        .with("version", item.version())
                        .with("source", item.source())
                        .with("hash", item.hash())
                        .with("result", result));
    }

    /** The lines after the first are the installer's output. */
    public void recordFailure(Fault fault) {
        String cause = fault.getMessage().lines().findFirst().orElse("");
        for (String asked : wanted.packages()) {
            with.trail()
                    .keep(
                            fault.code() == Fault.Code.DENIED
                                    ? about(asked)
                                            .with("result", "refused")
                                            .with("allowed", false)
                                            .with("rule", cause)
                                    : about(asked).with("result", "failed").with("error", cause));
        }
    }

    private AuditEvent about(String name) {
        return new AuditEvent(EventType.PACKAGE, scope)
                .with("manager", wanted.manager().id())
                .with("name", name);
    }

    /** All that shapes a layer, but for what the registry holds. A script may have changed it, so it has one owner. */
    private String key(Base base, CacheSession registry) {
        return Hashes.name(List.of(
                base.owner(),
                base.template().id(),
                Hashes.name(base.layers().stream()
                        .map(layer -> layer.getFileName().toString())
                        .toList()),
                wanted.manager().id(),
                registry.account(wanted.manager()),
                // The rules decide which recommended packages a layer lacks.
                rules.scripts()
                        + (asksForRecommended()
                                ? List.of(rules.allow(), rules.deny(), rules.maxSize())
                                        .toString()
                                : ""),
                Hashes.name(wanted.packages().stream().sorted().toList())));
    }

    private boolean asksForRecommended() {
        return wanted.manager() == PackageManager.APT && !wanted.packages().contains(PackageRules.NO_RECOMMENDS);
    }

    private LayerContents install(
            Base base,
            Consumer<ToolSession> vms,
            CacheSession registry,
            Path image,
            boolean withRecommended,
            Consumer<String> progress)
            throws IOException, InterruptedException {
        ToolPolicy tool = with.policy().tool(ToolName.INSTALL_PACKAGE);
        ToolSession.Plan plan =
                new ToolSession.Plan(tool, base.template(), List.of(), Map.of(Template.CACHE_HOST, registry), scope);
        try (ToolSession session = with.sessions().start(plan, progress)) {
            vms.accept(session);
            progress.accept("Installing " + asked());
            Installer installer = new Installer(session, registry, rules, withRecommended);
            try {
                LayerContents contents = installer.install(wanted, base.layers(), image, progress);
                // What is here did not stop the install: an optional dependency, or a newer version than the one
                // chosen.
                note(registry.drainProblems());
                note(registry.withheldAmong(String.join(" ", wanted.packages())));
                note(installer.notes());
                return contents;
            } catch (Fault fault) {
                if (!withRecommended || !installer.ranOutOfDisk()) {
                    throw fault;
                }
            }
        }
        note(List.of("All recommended packages have been left out, since they did not fit in the installer's disk of "
                + tool.limits().disk() + " (limits.disk)."));
        return install(base, vms, registry, image, false, progress);
    }

    private static void keep(LayerCache recent, String key, Path image, LayerContents contents) {
        try {
            if (!contents.items().isEmpty()) {
                recent.put(key, image, contents, Instant.now());
            }
        } catch (IOException e) {
            // The recent only saves time, and another sandbox may have stored the same install just now.
            LOG.log(System.Logger.Level.DEBUG, "Could not keep a layer for reuse", e);
        }
    }

    private synchronized void note(List<String> sentences) {
        notes.addAll(sentences);
    }

    @Override
    public synchronized InstallReport report(Optional<String> job, String status) {
        return job.isPresent()
                ? new InstallReport(List.of(), status.isEmpty() ? List.of() : List.of(status + "."), job)
                : new InstallReport(added.items(), List.copyOf(notes), job);
    }
}
