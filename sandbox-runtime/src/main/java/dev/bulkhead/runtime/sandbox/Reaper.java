package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.backend.qemu.QemuDriver;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.packages.LayerCache;
import dev.bulkhead.runtime.packages.ToolPackageLayer;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.session.MemoryBudget;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Pauses idle sandboxes, removes expired ones, and sweeps up after killed servers. */
final class Reaper implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(Reaper.class.getName());

    private final Path state;
    private final Supplier<PolicySet> policies;
    private final MemoryBudget memory;
    private final SandboxStore store;
    private final OpenSandboxes openSandboxes;
    private final Jobs<SandboxAddress> jobs;
    private final ReaperRules rules = new ReaperRules(InstantSource.system());
    private final CountDownLatch stop = new CountDownLatch(1);
    private final CountDownLatch stopped = new CountDownLatch(1);

    Reaper(
            Path state,
            Supplier<PolicySet> policies,
            MemoryBudget memory,
            SandboxStore store,
            OpenSandboxes openSandboxes,
            Jobs<SandboxAddress> jobs) {
        this.state = state;
        this.policies = policies;
        this.memory = memory;
        this.store = store;
        this.openSandboxes = openSandboxes;
        this.jobs = jobs;
        Threads.start("reaper", this::run);
    }

    private long roundMillis() {
        return ReaperRules.roundFor(policies.get().all().stream()
                        .map(Policy::lifecycle)
                        .flatMap(lifecycle -> Stream.of(lifecycle.pauseAfter(), lifecycle.expireAfter())))
                .toMillis();
    }

    private void run() {
        try {
            do {
                attempt("sweep what killed servers left", () -> {
                    QemuDriver.sweep(state);
                    return true;
                });
                attempt("sweep the sandboxes", () -> {
                    store.sweep();
                    return true;
                });
                attempt("sweep the layers", () -> {
                    LayerCache.sweep(state);
                    ToolPackageLayer.sweep(state);
                    return true;
                });
                for (Sandbox sandbox : openSandboxes.locks.allOpen()) {
                    attempt("pause or expire the sandbox " + sandbox.address.name(), () -> tend(sandbox));
                }
                memory.enforce();
            } while (!stop.await(roundMillis(), TimeUnit.MILLISECONDS));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            stopped.countDown();
        }
    }

    private boolean tend(Sandbox sandbox) throws IOException, InterruptedException {
        if (openSandboxes.isOutdated(sandbox)) {
            openSandboxes.applyNewPolicy(sandbox.address);
            return true;
        }
        sandbox.measure();
        Optional<ExecutionState> executions = sandbox.vms.executionState();
        if (executions.isPresent()) {
            executions.get().forgetEndedProcesses();
        }
        if (!jobs.running(sandbox.address).isEmpty()) {
            sandbox.touch();
        }
        ReaperRules.Due due = rules.dueFor(useOf(sandbox));
        if (due == ReaperRules.Due.EXPIRE) {
            openSandboxes.expire(sandbox.address, Duration.ofSeconds(1));
        } else if (due == ReaperRules.Due.PAUSE
                && (executions.isEmpty() || !executions.get().hasProcesses())) {
            return pause(sandbox, true);
        } else if (due != ReaperRules.Due.NOTHING) {
            sandbox.vms.haltIdle();
        }
        return true;
    }

    private ReaperRules.Use useOf(Sandbox sandbox) {
        return new ReaperRules.Use(
                sandbox.lastUsed(),
                sandbox.expires(),
                sandbox.runtime.policy().lifecycle().pauseAfter(),
                !jobs.running(sandbox.address).isEmpty(),
                sandbox.vms.whyNeverSaved().isPresent());
    }

    /**
     * Pauses the least recently used sandbox that has a VM and no work. One that would lose its memory comes after all
     * that would not, and only {@code atALoss}. Returns whether there was one.
     */
    boolean freeMemory(Optional<String> tenant, boolean atALoss) {
        return openSandboxes.locks.allOpen().stream()
                .filter(sandbox ->
                        tenant.map(sandbox.address.owner().tenant()::equals).orElse(true))
                .filter(sandbox -> !sandbox.vms.describe().isEmpty())
                // A sort needs keys that stand still.
                .map(sandbox -> Map.entry(useOf(sandbox), sandbox))
                .filter(entry -> atALoss || !entry.getKey().losesMemory())
                .sorted(Map.Entry.comparingByKey(ReaperRules.PAUSE_ORDER))
                .map(Map.Entry::getValue)
                .anyMatch(
                        sandbox -> attempt("pause the sandbox " + sandbox.address.name(), () -> pause(sandbox, false)));
    }

    private boolean pause(Sandbox sandbox, boolean onlyIfUnused) throws IOException, InterruptedException {
        Optional<SandboxLease> sole = openSandboxes.locks.trySoleUse(sandbox.address, "paused", Duration.ZERO);
        if (sole.isEmpty()) {
            return false;
        }
        try (SandboxLease lease = sole.get()) {
            ReaperRules.Use use = useOf(sandbox);
            if (!lease.open().equals(Optional.of(sandbox))
                    || use.hasJobs()
                    || (onlyIfUnused && rules.dueFor(use) != ReaperRules.Due.PAUSE)) {
                return false;
            }
            openSandboxes.pause(lease, "", onlyIfUnused ? "idle" : "to make room for another VM");
            return true;
        }
    }

    static boolean attempt(String what, Threads.Step<Boolean> step) {
        try {
            return step.run();
        } catch (IOException | Fault e) {
            LOG.log(Level.WARNING, "Could not " + what + ": " + e.getMessage());
        } catch (RuntimeException e) {
            LOG.log(Level.ERROR, "Could not " + what, e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return false;
    }

    @Override
    public void close() {
        stop.countDown();
        attempt("stop", () -> stopped.await(1, TimeUnit.MINUTES));
    }
}
