package dev.bulkhead.runtime.backend.process;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.backend.vm.UserNamespaces;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An agent in namespaces of its own. It is process 1 there, so all that it started ends with it. */
final class ProcessGuest implements Guest {
    static final String FINGERPRINT = "process";

    private static final Duration START_PATIENCE = Duration.ofSeconds(30);
    private static final Duration END_PATIENCE = Duration.ofSeconds(5);

    private final UnpackedImages trees;
    private final UnpackedImages.Unpacked template;
    private final Path folder;
    private final List<String> missingLimits;
    private final OutputTail errors = new OutputTail(1000);
    private Optional<Path> group = Optional.empty();
    private @Nullable Process process;
    private volatile @Nullable Agent agent;

    /** bubblewrap's, and the agent last. */
    private volatile List<ProcessHandle> processes = List.of();

    private int layerCount;
    private boolean closed;

    ProcessGuest(UnpackedImages trees, UnpackedImages.Unpacked template, Path folder, List<String> missingLimits) {
        this.trees = trees;
        this.template = template;
        this.folder = folder;
        this.missingLimits = missingLimits;
    }

    synchronized void start(Bubblewrap bubblewrap, ControlGroups groups, Limits limits)
            throws IOException, InterruptedException {
        group = groups.create(folder.getFileName().toString(), limits);
        List<Bubblewrap.Given> given = new ArrayList<>(List.of(
                new Bubblewrap.Given(template.folder(), "/trees", false),
                new Bubblewrap.Given(bubblewrap.newFolder(layers()), "/layers", false)));
        group.map(path -> path.resolve("memory.events"))
                .filter(Files::exists)
                .ifPresent(events -> given.add(new Bubblewrap.Given(events, "/memory.events", false)));
        // The group is joined before anything starts, and the host's handler of core dumps gets none.
        List<String> command = new ArrayList<>(List.of(
                "/bin/sh",
                "-c",
                "ulimit -c 0 && echo $$ >\"$0\" && exec \"$@\"",
                group.map(path -> path.resolve("cgroup.procs").toString()).orElse("/dev/null")));
        command.addAll(bubblewrap.guest(
                template.agent(),
                given,
                List.of(
                        "--process",
                        Integer.toString(template.count()),
                        Long.toString(limits.disk().bytes()))));
        ProcessBuilder builder =
                new ProcessBuilder(command).directory(Path.of("/").toFile());
        builder.environment().clear();
        Process started = Programs.start(builder);
        process = started;
        CompletableFuture<Long> printed =
                Threads.submit("guest-stderr", () -> started.getErrorStream().transferTo(errors));
        agent = new Agent(started.getInputStream(), started.getOutputStream());
        try {
            agent().awaitGreeting(START_PATIENCE);
        } catch (IOException e) {
            close();
            var unused = printed.completeOnTimeout(0L, 1, TimeUnit.SECONDS)
                    .exceptionally(failure -> 0L)
                    .join();
            String cause = errors.toString().isEmpty() ? String.valueOf(e.getMessage()) : errors.toString();
            throw ProcessDriver.notReady("its namespaces could not be set up (" + cause + "). "
                    + (cause.contains("private node")
                            ? "Root may not make devices here, so run `chmod 666 /dev/fuse` on the host"
                            : UserNamespaces.mend()));
        }
        processes = lineOf(started.toHandle());
        agent().sharedFiles().useDeviceOf(pid());
    }

    /** No program has run yet, so each has one child. */
    private static List<ProcessHandle> lineOf(ProcessHandle first) {
        return Stream.concat(Stream.of(first), first.descendants()).toList();
    }

    private Path layers() {
        return folder.resolve("layers");
    }

    @Override
    public Agent agent() {
        return requireNonNull(agent);
    }

    @Override
    public long pid() {
        return processes.get(processes.size() - 1).pid();
    }

    @Override
    public String accelerator() {
        return "none";
    }

    @Override
    public List<String> unenforced() {
        return missingLimits.isEmpty()
                ? List.of()
                : List.of(
                        "This host does not enforce " + String.join(" or ", missingLimits)
                                + " for `isolation: process`: the server has no control"
                                + " group of its own. The operator can start it under `systemd-run --user --scope -p Delegate=yes`.");
    }

    @Override
    public synchronized Agent.Extent attach(Path image) throws IOException {
        if (closed) {
            throw new IOException("the guest has ended");
        }
        try {
            trees.unpackLayer(template.agent(), image, layers().resolve(Integer.toString(++layerCount)));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        return new Agent.Extent(0, Files.size(image));
    }

    @Override
    public String fingerprint() {
        return FINGERPRINT;
    }

    static IOException cannotSave() {
        return new IOException("isolation: process cannot save memory");
    }

    @Override
    public void save(Path images) throws IOException {
        throw cannotSave();
    }

    @Override
    public void proceed() throws IOException {
        throw cannotSave();
    }

    /** Its own disk is in memory. */
    @Override
    public long diskBytes() {
        return 0;
    }

    @Override
    public synchronized List<String> leftovers() {
        List<String> left = new ArrayList<>();
        if (process != null && process.isAlive()) {
            left.add("its process");
        }
        if (Files.exists(folder)) {
            left.add("its scratch folder");
        }
        group.filter(Files::exists).ifPresent(path -> left.add("its control group"));
        return left;
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        if (agent != null) {
            agent.end("it was stopped");
        }
        if (process != null) {
            end(process);
        }
        try {
            Folders.delete(folder);
            if (group.isPresent()) {
                Files.delete(group.get());
            }
        } catch (IOException e) {
            // The audit log names what is left, and the next server to start sweeps the folder.
        }
    }

    /** The agent ends by itself when its input does. A write in progress would hold that up, so it has its own thread. */
    private void end(Process started) {
        var unused = Threads.submit("guest-watch", () -> {
            started.getOutputStream().close();
            return true;
        });
        if (!hasEnded(started)) {
            started.descendants().forEach(ProcessHandle::destroyForcibly);
            if (!hasEnded(started)) {
                started.toHandle().destroyForcibly();
            }
        }
    }

    private static boolean hasEnded(Process started) {
        var unused = started.onExit()
                .completeOnTimeout(started, END_PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                .join();
        return !started.isAlive();
    }
}
