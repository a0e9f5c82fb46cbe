package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.templates.LayerBuilder;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.templates.TemplateStore;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** Builds missing templates apart from the calls that wait for them, so that a cancelled call wastes no work. */
public final class TemplateBuilds {
    private record Build(CompletableFuture<Template> result, AtomicReference<String> step) {}

    private final TemplateStore store;
    private final LayerBuilder layerBuilder;
    private final Backends.Drivers drivers;
    private final Map<String, Build> builds = new HashMap<>();

    public TemplateBuilds(TemplateStore store, LayerBuilder layerBuilder, Backends.Drivers drivers) {
        this.drivers = drivers;
        this.layerBuilder = layerBuilder;
        this.store = store;
    }

    public TemplateStore store() {
        return store;
    }

    /** Builds the template if it is missing. The build has a time limit of its own. */
    public Template await(String name, Consumer<String> progress) throws IOException, InterruptedException {
        return await(name, ChronoUnit.FOREVER.getDuration(), progress);
    }

    public Template await(String name, Duration patience, Consumer<String> progress)
            throws IOException, InterruptedException {
        // A host that cannot run VMs is told so before a template is built for it.
        drivers.qemu();
        try {
            return findOrAwait(name, patience, progress);
        } catch (IOException | Fault | PolicyException e) {
            throw store.withoutHostPaths(e, name);
        }
    }

    private Template findOrAwait(String name, Duration patience, Consumer<String> progress)
            throws IOException, InterruptedException {
        Optional<Template> built = store.find(name);
        if (built.isPresent()) {
            return built.get();
        }
        Build build = startOrJoin(name);
        long start = System.nanoTime();
        for (String told = ""; !build.result().isDone(); Thread.sleep(100)) {
            String step = String.valueOf(build.step().get());
            if (Duration.ofNanos(System.nanoTime() - start).compareTo(patience) > 0) {
                throw new Fault(
                        Fault.Code.BUSY,
                        "Bulkhead is still getting ready, and nothing was done. Call again in a minute. " + step + ".");
            }
            if (!step.equals(told)) {
                progress.accept(step);
                told = step;
            }
        }
        return Threads.outcome(build.result());
    }

    private synchronized Build startOrJoin(String name) {
        Build build = builds.get(name);
        if (build == null || build.result().isDone()) {
            AtomicReference<String> step = new AtomicReference<>("");
            build = new Build(
                    Threads.submit("template-build", () -> store.findOrBuild(name, layerBuilder, step::set)), step);
            builds.put(name, build);
        }
        return build;
    }
}
