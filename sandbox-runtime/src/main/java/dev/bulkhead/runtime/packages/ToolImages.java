package dev.bulkhead.runtime.packages;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.BackgroundTasks;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.session.TemplateBuilds;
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
public final class ToolImages implements AutoCloseable {
    private static final int INSTALLS_AT_ONCE = 2;

    private record Work(CompletableFuture<ToolImage> result, AtomicReference<String> step) {}

    private final Policy policy;
    private final TemplateBuilds templates;
    private final Installations installations;
    private final BackgroundTasks background = new BackgroundTasks();
    private final Semaphore installers = new Semaphore(INSTALLS_AT_ONCE, true);
    private final Map<ToolName, Work> work = new HashMap<>();

    public ToolImages(Policy policy, TemplateBuilds templates, Installations installations) {
        this.policy = policy;
        this.templates = templates;
        this.installations = installations;
    }

    /** A failure is not remembered. The installs are the operator's, so no tenant's usage counts them. */
    public ToolImage await(ToolName tool, Consumer<String> progress) throws IOException, InterruptedException {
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
                        && !current.result().join().layers().stream().allMatch(ToolPackageLayer::markUsed))) {
            AtomicReference<String> step = new AtomicReference<>("");
            current = new Work(background.submit(() -> assemble(tool, step::set)), step);
            work.put(tool, current);
        }
        return current;
    }

    private ToolImage assemble(ToolName name, Consumer<String> progress) throws IOException, InterruptedException {
        ToolPolicy tool = policy.tool(name);
        Template template = templates.await(tool.template(), progress);
        List<Path> layers = new ArrayList<>();
        for (Map.Entry<PackageManager, List<String>> list :
                policy.program(name).orElseThrow().packages().entrySet()) {
            try {
                new ToolPackageLayer(
                                installations,
                                new ToolImage(template, List.copyOf(layers)),
                                new Specifiers(list.getKey(), list.getValue()))
                        .obtain(AuditScope.SERVER.withTool(name.id()), installers, progress)
                        .ifPresent(layers::add);
            } catch (Fault fault) {
                throw new Fault(
                        fault.code(),
                        "The operator's " + tool.key() + ".packages could not be installed. " + fault.getMessage(),
                        fault);
            }
        }
        return new ToolImage(template, List.copyOf(layers));
    }

    @Override
    public void close() {
        background.close();
    }
}
