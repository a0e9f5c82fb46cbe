package dev.bulkhead.runtime.packages;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Specifier;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.TemplateAdditions;
import dev.bulkhead.runtime.templates.building.OverlayRoot;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** Runs install.sh in the installer's VM, and brings out the layer that it makes. */
final class Installer {
    private static final GuestPath LAYER = GuestPath.parse("/var/tmp/layer.erofs");
    private static final String WITHOUT_RECOMMENDED =
            "To leave out what the packages only recommend, add " + PackageRules.NO_RECOMMENDS + " to packages.";

    private final ToolSession session;
    private final CacheSession registry;
    private final PackageRules rules;
    private final OutputTail log;
    private final boolean withRecommended;
    private final Map<String, String> links = new HashMap<>();
    private final List<String> notes = new ArrayList<>();

    /** {@code withRecommended} is about apt's recommended packages. */
    Installer(ToolSession session, CacheSession registry, PackageRules rules, boolean withRecommended) {
        this.withRecommended = withRecommended;
        this.session = session;
        this.registry = registry;
        this.rules = rules;
        this.log = new OutputTail(
                (int) Math.min(4096, session.tool().limits().output().bytes()));
    }

    /** Writes {@code image} unless the install added nothing. */
    LayerContents install(Specifiers wanted, List<Path> layers, Path image, Consumer<String> progress)
            throws InterruptedException {
        Future<?> deadline = Threads.after(
                "install-deadline",
                session.tool().limits().timeout(),
                () -> session.agent().end("its time was up"));
        try {
            session.useLayers(layers, false);
            StreamingProcess.Exit exit;
            try (GuestProcess process = session.agent().start(command(wanted, layers.size()))) {
                TemplateAdditions template = session.template().additions();
                process.write(OverlayRoot.variables(
                                registry,
                                template.environment(),
                                template.image().isPresent(),
                                "/tmp")
                        .getBytes(UTF_8));
                process.closeInput();
                exit = process.await(log, log);
            }
            if (exit.code() != 0) {
                throw failure(exit);
            }
            if (exit.reply().lines().anyMatch("!some-left-out"::equals)) {
                notes.add("Recommended packages that were refused have been left out, with those that need them.");
            } else if (exit.reply().lines().anyMatch("!all-left-out"::equals)) {
                notes.add(
                        "All recommended packages have been left out, since some were refused or did not fit with the rest.");
            }
            LayerContents contents = LayerContents.read(
                    exit.reply(), rules.manager().dialect(), registry.fetched(rules.manager()), links);
            Optional<String> refusal = contents.refusal(rules, Instant.now());
            if (refusal.isPresent()) {
                throw new Fault(Fault.Code.DENIED, "Nothing was installed. " + refusal.get());
            }
            if (!contents.items().isEmpty()) {
                progress.accept("Storing the packages");
                try (OutputStream layer = new FileOutputStream(image.toFile())) {
                    session.agent()
                            .files()
                            .read(LAYER, 0, session.tool().limits().disk().bytes(), layer);
                }
            }
            return contents;
        } catch (IOException e) {
            String cause = deadline.isDone()
                    ? "it took more than "
                            + Durations.format(session.tool().limits().timeout()) + " (limits.timeout)"
                    : "the installer's VM ended (" + session.ending().orElse(e.getMessage()) + ")";
            throw new Fault(
                    Fault.Code.INSTALL_FAILED,
                    "Nothing was installed: " + cause + ".\n" + (withRecommended ? WITHOUT_RECOMMENDED + "\n" : "")
                            + log,
                    e);
        } finally {
            deadline.cancel(false);
        }
    }

    List<String> notes() {
        return notes;
    }

    boolean ranOutOfDisk() {
        return log.toString().contains("No space left") || log.toString().contains("don't have enough free space");
    }

    /** Packages come after "--" and as arguments, so no name is ever read as a flag or by a shell. */
    private GuestCommand command(Specifiers wanted, int earlierLayers) {
        List<String> arguments = new ArrayList<>(List.of(
                rules.manager().id(),
                Integer.toString(earlierLayers),
                OverlayRoot.aptSources(session.template().aptSuites().keySet()),
                session.template().additions().programs().getOrDefault("python3", ""),
                Boolean.toString(rules.scripts())));
        if (rules.manager() == PackageManager.APT && !withRecommended) {
            arguments.add(PackageRules.NO_RECOMMENDS);
        }
        List<String> packages = new ArrayList<>();
        for (Specifier specifier : wanted.parsed()) {
            if (specifier instanceof Specifier.Link link) {
                String address = registry.admit(rules.manager(), link.address());
                links.put(address, link.address().toString());
                packages.add(address);
            } else {
                (specifier instanceof Specifier.Flag ? arguments : packages).add(specifier.text());
            }
        }
        arguments.add("--");
        arguments.addAll(packages);
        return GuestCommand.bash(
                OverlayRoot.script(Installer.class, "install.sh"), arguments, Map.of(), GuestCommand.ROOT);
    }

    private Fault failure(StreamingProcess.Exit exit) {
        List<String> lines = new ArrayList<>(
                List.of("Nothing was installed: " + rules.manager().id() + " failed."));
        lines.addAll(registry.drainProblems());
        lines.addAll(registry.withheldAmong(log.toString()));
        if (!session.network().drainDenials().isEmpty()) {
            lines.add("A package tried to reach the network. The installer can reach only the package cache.");
        }
        if (exit.usage().memoryKills() > 0) {
            lines.add("The installer ran out of memory. The limit is "
                    + session.tool().limits().memory() + " (limits.memory).");
        }
        if (ranOutOfDisk()) {
            lines.add("The installer's disk is full. It needs twice the packages' size, and the limit is "
                    + session.tool().limits().disk() + " (limits.disk).");
        }
        if (withRecommended && log.toString().contains("E: Sub-process")) {
            lines.add(WITHOUT_RECOMMENDED);
        }
        lines.add(log.toString());
        return new Fault(Fault.Code.INSTALL_FAILED, String.join("\n", lines));
    }
}
