package dev.bulkhead.runtime.templates.building;

import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.backend.vm.Vm;
import dev.bulkhead.runtime.egress.ToolNetwork;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.mounts.FileServer;
import dev.bulkhead.runtime.registry.CacheSession;
import dev.bulkhead.runtime.templates.Template;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** The VM in which one template is built. Like the installer's, it has no shared folders and no secrets. */
final class BuildVm implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(60);
    private static final GuestPath LAYER = GuestPath.parse("/var/tmp/layer.erofs");
    private static final String SCRIPT = OverlayRoot.script(Template.class, "build.sh");

    /** What a step reads. */
    interface Input {
        Input NONE = out -> {};

        void writeTo(OutputStream out) throws IOException;
    }

    private final String template;
    private final ToolPolicy tool;
    private final Vm vm;
    private final ToolNetwork network;
    private final CacheSession cache;
    private final FileServer files = new FileServer(List.of());
    private final Future<?> deadline;

    /** Takes over {@code vm} and {@code network}. */
    BuildVm(String template, ToolPolicy tool, Vm vm, ToolNetwork network, CacheSession cache) {
        this.template = template;
        this.tool = tool;
        this.vm = vm;
        this.network = network;
        this.cache = cache;
        deadline = Threads.after(
                "template-deadline",
                PATIENCE,
                () -> vm.agent().end("the build took more than " + PATIENCE.toMinutes() + " minutes"));
    }

    /** Mounts the layers, which build.sh then knows by their numbers from 1. */
    void prepare(List<Path> layers) throws IOException, InterruptedException {
        vm.agent().connect(network);
        vm.agent().serveFuse(files);
        vm.agent().prepare(tool.limits().processes(), List.of());
        List<Agent.Extent> extents = new ArrayList<>();
        for (Path layer : layers) {
            extents.add(vm.attach(layer));
        }
        vm.agent().addLayers(extents, false);
    }

    /** Runs one step of build.sh, and returns its answer. {@code doing} names the step in an error. */
    String run(String doing, String step, List<String> arguments, Input input) throws InterruptedException {
        List<String> words = new ArrayList<>(List.of(step));
        words.addAll(arguments);
        OutputTail log = new OutputTail(3000);
        try (GuestProcess process = vm.agent().start(GuestCommand.bash(SCRIPT, words, Map.of(), GuestCommand.ROOT))) {
            CompletableFuture<Optional<String>> feeding = Threads.submit("template-input", () -> feed(process, input));
            StreamingProcess.Exit exit = process.await(log, log);
            if (exit.code() != 0 || exit.signal() != 0) {
                throw failure(doing + " failed with exit code " + exit.code(), hints(exit, log), log);
            }
            // A program can take input that was cut short for the whole of it.
            Optional<String> unsent = Threads.outcome(feeding);
            if (unsent.isPresent()) {
                throw failure(doing + " failed: " + unsent.get(), List.of(), log);
            }
            return exit.reply();
        } catch (IOException e) {
            throw failure(
                    "its VM ended while " + doing + " (" + vm.agent().ended().getNow(e.getMessage()) + ")",
                    List.of(),
                    log);
        }
    }

    /** Returns why the input could not be made, if that is so. A program that stops reading says why by itself. */
    private static Optional<String> feed(GuestProcess process, Input input) throws InterruptedException {
        Feeder feeder = new Feeder(process);
        try (OutputStream out = new BufferedOutputStream(feeder, 1 << 18)) {
            input.writeTo(out);
            return Optional.empty();
        } catch (IOException e) {
            return feeder.refused ? Optional.empty() : Optional.of(e.toString());
        } finally {
            process.closeInput();
        }
    }

    private List<String> hints(StreamingProcess.Exit exit, OutputTail log) {
        List<String> hints = new ArrayList<>(cache.drainProblems());
        hints.addAll(cache.withheldAmong(log.toString()));
        if (!network.drainDenials().isEmpty()) {
            hints.add("It tried to reach the network. A build can reach only the package cache: download what it needs"
                    + " yourself, and list that under files.");
        }
        if (exit.usage().memoryKills() > 0) {
            hints.add("It ran out of memory. Raise tools.install_package.limits.memory, which is "
                    + tool.limits().memory() + ".");
        }
        if (log.toString().contains("No space left")) {
            hints.add("Its disk is full: a build needs twice the size of what it adds. Raise"
                    + " tools.install_package.limits.disk, which is "
                    + tool.limits().disk() + ".");
        }
        return hints;
    }

    private Fault failure(String cause, List<String> hints, OutputTail log) {
        List<String> lines = new ArrayList<>(List.of("The template " + template + " was not built: " + cause + "."));
        lines.addAll(hints);
        lines.add(log.toString().replaceAll("[\\p{Cntrl}&&[^\n\t]]", ""));
        return new Fault(Fault.Code.INSTALL_FAILED, String.join("\n", lines).strip());
    }

    void fetchLayer(Path file) throws IOException, InterruptedException {
        try (OutputStream layer = Files.newOutputStream(file)) {
            vm.agent().files().read(LAYER, 0, tool.limits().disk().bytes(), layer);
        }
    }

    @Override
    public void close() {
        deadline.cancel(false);
        vm.close();
        network.close();
        files.close();
    }

    private static final class Feeder extends OutputStream {
        private final GuestProcess process;
        private boolean refused;

        Feeder(GuestProcess process) {
            this.process = process;
        }

        @Override
        public void write(int one) throws IOException {
            write(new byte[] {(byte) one}, 0, 1);
        }

        @Override
        public void write(byte[] data, int offset, int length) throws IOException {
            try {
                process.write(Arrays.copyOfRange(data, offset, offset + length));
            } catch (IOException e) {
                refused = true;
                throw e;
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new IOException("the build was stopped", e);
            }
        }
    }
}
