package dev.bulkhead.runtime.packages;

import dev.bulkhead.policy.PackageManager;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Chores;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** Installs the packages that a policy lists for its own tools, apart from the calls that wait for them. */
public final class Kits implements Platform.Part {
    private static final int INSTALLS_AT_ONCE = 2;

    private record Work(CompletableFuture<Kit> result, AtomicReference<String> step) {}

    private final Platform platform;
    private final Chores chores = new Chores();
    private final Semaphore installers = new Semaphore(INSTALLS_AT_ONCE, true);
    private final Map<ToolName, Work> work = new HashMap<>();

    private Kits(Platform platform) {
        this.platform = platform;
    }

    public static Kits of(Platform platform) {
        return platform.part(Kits.class, Kits::new);
    }

    /** A failure is not remembered. The installs are the operator's, so no tenant's usage counts them. */
    public Kit await(ToolName tool, Consumer<String> progress) throws IOException, InterruptedException {
        Work current = startOrJoin(tool);
        for (String told = ""; ; ) {
            try {
                return current.result().get(100, TimeUnit.MILLISECONDS);
            } catch (ExecutionException e) {
                return Threads.outcome(current.result());
            } catch (TimeoutException e) {
                String step = String.valueOf(current.step().get());
                if (!step.equals(told)) {
                    progress.accept(step);
                    told = step;
                }
            }
        }
    }

    private synchronized Work startOrJoin(ToolName tool) {
        Work current = work.get(tool);
        if (current == null
                || current.result().isCompletedExceptionally()
                || (current.result().isDone()
                        && !current.result().join().layers().stream().allMatch(KitLayer::markUsed))) {
            AtomicReference<String> step = new AtomicReference<>("");
            current = new Work(chores.submit(() -> assemble(tool, step::set)), step);
            work.put(tool, current);
        }
        return current;
    }

    private Kit assemble(ToolName name, Consumer<String> progress) throws IOException, InterruptedException {
        ToolPolicy tool = platform.policy().tool(name);
        Template template = platform.template(tool.template(), progress);
        List<Path> layers = new ArrayList<>();
        for (Map.Entry<PackageManager, List<String>> list :
                platform.policy().program(name).orElseThrow().packages().entrySet()) {
            try {
                new KitLayer(
                                platform,
                                new Kit(template, List.copyOf(layers)),
                                new Specifiers(list.getKey(), list.getValue()))
                        .obtain(Scope.SERVER.withTool(name.id()), installers, progress)
                        .ifPresent(layers::add);
            } catch (Fault fault) {
                throw new Fault(
                        fault.code(),
                        "The operator's " + tool.key() + ".packages could not be installed. " + fault.getMessage(),
                        fault);
            }
        }
        return new Kit(template, List.copyOf(layers));
    }

    @Override
    public void close() {
        chores.close();
    }
}
