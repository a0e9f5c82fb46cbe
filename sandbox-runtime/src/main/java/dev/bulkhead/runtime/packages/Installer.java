package dev.bulkhead.runtime.packages;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Durations;
import dev.bulkhead.policy.GuestPath;
import dev.bulkhead.policy.PackageRules;
import dev.bulkhead.policy.packages.Specifier;
import dev.bulkhead.runtime.building.NewRoot;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Command;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.host.Tail;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Additions;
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

    private final ToolSession session;
    private final CacheSession registry;
    private final PackageRules rules;
    private final Tail log;
    private final Map<String, String> links = new HashMap<>();

    Installer(ToolSession session, CacheSession registry, PackageRules rules) {
        this.session = session;
        this.registry = registry;
        this.rules = rules;
        this.log =
                new Tail((int) Math.min(4096, session.tool().limits().output().bytes()));
    }

    /** Writes {@code image} unless the install added nothing. */
    Contents install(Specifiers wanted, List<Path> layers, Path image, Consumer<String> progress)
            throws InterruptedException {
        Future<?> deadline = Threads.after(
                session.tool().limits().timeout(), () -> session.agent().end("its time was up"));
        try {
            session.useLayers(layers, false);
            GuestProcess.Exit exit;
            try (GuestProcess process = session.agent().start(command(wanted, layers.size()))) {
                Additions template = session.template().additions();
                process.write(NewRoot.variables(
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
            Contents contents =
                    Contents.read(exit.reply(), rules.manager().dialect(), registry.fetched(rules.manager()), links);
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
            throw new Fault(Fault.Code.INSTALL_FAILED, "Nothing was installed: " + cause + ".\n" + log, e);
        } finally {
            deadline.cancel(false);
        }
    }

    /** Packages come after "--" and as arguments, so no name is ever read as a flag or by a shell. */
    private Command command(Specifiers wanted, int earlierLayers) {
        List<String> arguments = new ArrayList<>(List.of(
                rules.manager().id(),
                Integer.toString(earlierLayers),
                NewRoot.aptSources(session.template().aptSuites().keySet()),
                session.template().additions().programs().getOrDefault("python3", ""),
                Boolean.toString(rules.scripts())));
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
        return Command.bash(NewRoot.script(Installer.class, "install.sh"), arguments, Map.of(), Command.ROOT);
    }

    private Fault failure(GuestProcess.Exit exit) {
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
        if (log.toString().contains("No space left")) {
            lines.add("The installer's disk is full. It needs twice the packages' size, and the limit is "
                    + session.tool().limits().disk() + " (limits.disk).");
        }
        lines.add(log.toString());
        return new Fault(Fault.Code.INSTALL_FAILED, String.join("\n", lines));
    }
}
