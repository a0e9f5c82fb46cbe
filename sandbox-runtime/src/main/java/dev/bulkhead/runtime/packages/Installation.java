package dev.bulkhead.runtime.packages;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.session.PolicyRuntime;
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

    /** A sandbox, held so that its layers do not change. */
    public interface Target extends AutoCloseable {
        /** The id of the sandbox's owner. */
        String owner();

        Template template();

        List<Path> layers();

        /** Takes the file. {@code asked} names the packages for a reader. */
        void addLayer(Path image, String asked) throws IOException;

        /** Tells the sandbox which VM installs for it. */
        void installingIn(ToolSession session);

        List<String> drainNotes();

        @Override
        void close();
    }

    /** Waits for the sandbox's earlier installs, and for its template. */
    public interface Targets {
        Target hold(Consumer<String> progress) throws IOException, InterruptedException;
    }

    private final PolicyRuntime runtime;
    private final PackageRules rules;
    private final Specifiers wanted;
    private final Targets targets;
    private final AuditScope scope;
    private final List<String> notes = new ArrayList<>();
    private volatile LayerContents added = new LayerContents(List.of(), List.of(), List.of());

    /** Throws a {@link Fault} if the policy refuses the request as it stands. */
    public Installation(PolicyRuntime runtime, Specifiers wanted, AuditScope scope, Targets targets) {
        this.scope = scope;
        this.runtime = runtime;
        this.rules = runtime.policy().packages(wanted.manager());
        this.wanted = wanted;
        this.targets = targets;
        try {
            wanted.check(rules);
        } catch (Fault fault) {
            recordFailure(fault);
            throw fault;
        }
    }

    @Override
    public void run(Consumer<String> progress) throws IOException, InterruptedException {
        try (Target target = targets.hold(progress)) {
            target.template().requireInstaller(wanted.manager());
            CacheSession registry = runtime.packageCache().open(target.template(), scope.tenant());
            LayerCache shelf = LayerCache.in(
                    runtime.locations().state(),
                    scope.tenant(),
                    runtime.policy().packageSettings().cacheSize());
            String key = key(target, registry);
            Path scratch = runtime.hypervisor().newScratchFolder();
            try {
                Path image = scratch.resolve("reused");
                Optional<LayerContents> earlier = shelf.take(key, image, Instant.now())
                        .filter(found -> found.refusal(rules, Instant.now()).isEmpty());
                LayerContents contents;
                if (earlier.isPresent()) {
                    contents = earlier.get();
                    note(List.of("These packages come from the same install in another of your sandboxes, made"
                            + " within the last day. If a newer release is out, name its version."));
                } else {
                    image = scratch.resolve("built");
                    contents = build(target, registry, image, asksForRecommended(), progress);
                    keep(shelf, key, image, contents);
                }
                if (contents.items().isEmpty()) {
                    note(List.of("Nothing was added: the sandbox already has what was asked for."));
                } else {
                    target.addLayer(image, String.join(", ", wanted.packages()));
                }
                added = contents;
                contents.items().forEach(item -> record(item, earlier.isPresent() ? "reused" : "installed"));
                note(contents.notes(rules));
                note(target.drainNotes());
            } finally {
                Folders.delete(scratch);
            }
        } catch (Fault fault) {
            recordFailure(fault);
            throw fault;
        }
    }

    private void record(InstallReport.Item item, String result) {
        runtime.trail()
                .keep(about(item.name())
                        .with("version", item.version())
                        .with("source", item.source())
                        .with("hash", item.hash())
                        .with("result", result));
    }

    /** The lines after the first are the installer's output. */
    private void recordFailure(Fault fault) {
        String cause = fault.getMessage().lines().findFirst().orElse("");
        for (String asked : wanted.packages()) {
            runtime.trail()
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
    private String key(Target target, CacheSession registry) {
        return Hashes.name(List.of(
                target.owner(),
                target.template().id(),
                Hashes.name(target.layers().stream()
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

    private LayerContents build(
            Target target, CacheSession registry, Path image, boolean withRecommended, Consumer<String> progress)
            throws IOException, InterruptedException {
        ToolPolicy tool = runtime.policy().tool(ToolName.INSTALL_PACKAGE);
        ToolSession.Plan plan =
                new ToolSession.Plan(tool, target.template(), List.of(), Map.of(Template.CACHE_HOST, registry), scope);
        try (ToolSession session = ToolSession.start(runtime, plan, progress)) {
            target.installingIn(session);
            progress.accept("Installing " + String.join(", ", wanted.packages()));
            Installer installer = new Installer(session, registry, rules, withRecommended);
            try {
                LayerContents contents = installer.install(wanted, target.layers(), image, progress);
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
        return build(target, registry, image, false, progress);
    }

    private static void keep(LayerCache shelf, String key, Path image, LayerContents contents) {
        try {
            if (!contents.items().isEmpty()) {
                shelf.put(key, image, contents, Instant.now());
            }
        } catch (IOException e) {
            // The shelf only saves time, and another sandbox may have stored the same install just now.
            LOG.log(System.Logger.Level.DEBUG, "Could not keep a layer for reuse", e);
        }
    }

    LayerContents contents() {
        return added;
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
