package dev.bulkhead.runtime.packages;

import dev.bulkhead.policy.Durations;
import dev.bulkhead.policy.GuestPath;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Command;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.runtime.host.Tail;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.registry.PackageCache;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Template;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** One install, in a VM of its own. The sandbox gains all of it as one layer, or nothing. */
public final class Installation implements Task {
    private static final GuestPath LAYER = GuestPath.parse("/var/tmp/layer.erofs");
    private static final int MAX_ITEMS = 5000;

    /** A sandbox, held so that its layers do not change. */
    public interface Target extends AutoCloseable {
        Template template();

        List<Path> layers();

        /** Takes the file. */
        void addLayer(Path image) throws IOException;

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

    private final Platform platform;
    private final PackageCache cache;
    private final Specifiers wanted;
    private final Targets targets;
    private final List<String> notes = new ArrayList<>();
    private volatile List<Installed.Item> items = List.of();

    public Installation(Platform platform, PackageCache cache, Specifiers wanted, Targets targets) {
        this.platform = platform;
        this.cache = cache;
        this.wanted = wanted;
        this.targets = targets;
    }

    @Override
    public void run(Consumer<String> progress) throws IOException, InterruptedException {
        ToolPolicy tool = platform.policy().tool(ToolName.INSTALL_PACKAGE);
        try (Target target = targets.hold(progress)) {
            CacheSession registry = cache.open(target.template());
            Path scratch = platform.hypervisor().newScratchFolder();
            ToolSession.Plan plan =
                    new ToolSession.Plan(tool, target.template(), List.of(), Map.of(Template.CACHE_HOST, registry));
            try (ToolSession session = ToolSession.start(platform, plan, progress)) {
                target.installingIn(session);
                progress.accept("Installing " + String.join(", ", wanted.packages()));
                List<Installed.Item> added =
                        install(session, target.layers(), registry, scratch.resolve("layer"), progress);
                if (added.isEmpty()) {
                    note(List.of("Nothing was added: the sandbox already has what was asked for."));
                } else {
                    target.addLayer(scratch.resolve("layer"));
                }
                items = added;
                note(target.drainNotes());
            } finally {
                Folders.delete(scratch);
            }
        }
    }

    private List<Installed.Item> install(
            ToolSession session, List<Path> layers, CacheSession registry, Path image, Consumer<String> progress)
            throws InterruptedException {
        Future<?> deadline = Threads.after(
                session.tool().limits().timeout(), () -> session.agent().end("its time was up"));
        Tail log =
                new Tail((int) Math.min(4096, session.tool().limits().output().bytes()));
        List<String> arguments = new ArrayList<>(
                List.of(wanted.manager().id(), Integer.toString(layers.size()), "http://" + Template.CACHE_HOST));
        arguments.addAll(wanted.packages());
        Command command =
                Command.bash(Resources.text(Installation.class, "install.sh"), arguments, Map.of(), Command.ROOT);
        try {
            session.useLayers(layers, false);
            GuestProcess.Exit exit;
            try (GuestProcess process = session.agent().start(command)) {
                process.closeInput();
                exit = process.await(log, log);
            }
            if (exit.code() != 0) {
                throw failure(session, registry, exit, log);
            }
            List<Installed.Item> added = parse(exit.reply(), registry.source(wanted.manager()));
            if (!added.isEmpty()) {
                progress.accept("Storing the packages");
                try (OutputStream layer = new FileOutputStream(image.toFile())) {
                    session.agent()
                            .files()
                            .read(LAYER, 0, session.tool().limits().disk().bytes(), layer);
                }
            }
            return added;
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

    private Fault failure(ToolSession session, CacheSession registry, GuestProcess.Exit exit, Tail log) {
        List<String> lines = new ArrayList<>(
                List.of("Nothing was installed: " + wanted.manager().id() + " failed."));
        lines.addAll(registry.drainProblems());
        if (!session.drainRefusals().isEmpty()) {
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

    /** Packages' own scripts could have written the list, so only what looks like a name and a version is taken. */
    private static List<Installed.Item> parse(String reply, String source) {
        return reply.lines()
                .filter(line -> line.matches("[\\w@/.+:-]{1,214} [\\w.+:~!-]{1,128}"))
                .distinct()
                .sorted()
                .limit(MAX_ITEMS)
                .map(line -> new Installed.Item(
                        line.substring(0, line.indexOf(' ')), line.substring(line.indexOf(' ') + 1), source))
                .toList();
    }

    private synchronized void note(List<String> sentences) {
        notes.addAll(sentences);
    }

    @Override
    public synchronized Installed report(Optional<String> job, String status) {
        return job.isPresent()
                ? new Installed(List.of(), status.isEmpty() ? List.of() : List.of(status + "."), job)
                : new Installed(items, List.copyOf(notes), job);
    }
}
