package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.packages.ToolPackageLayer;
import dev.bulkhead.runtime.packages.LayerCache;
import dev.bulkhead.runtime.session.TenantRuntimes;
import dev.bulkhead.runtime.backend.qemu.QemuDriver;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Pauses idle sandboxes, removes expired ones, and sweeps up after killed servers. */
final class Reaper implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(Reaper.class.getName());
    private static final Duration HALT_AFTER = Duration.ofSeconds(3);
    private static final Duration LONGEST_ROUND = Duration.ofSeconds(15);

    private final Path state;
    private final TenantRuntimes runtimes;
    private final SandboxStore store;
    private final OpenSandboxes openSandboxes;
    private final Jobs<SandboxAddress> jobs;
    private final CountDownLatch stop = new CountDownLatch(1);
    private final CountDownLatch stopped = new CountDownLatch(1);

    Reaper(TenantRuntimes runtimes, SandboxStore store, OpenSandboxes openSandboxes, Jobs<SandboxAddress> jobs) {
        this.state = runtimes.hostServices().locations().state();
        this.runtimes = runtimes;
        this.store = store;
        this.openSandboxes = openSandboxes;
        this.jobs = jobs;
        Threads.start(this::run);
    }

    private long roundMillis() {
        return runtimes.policies().all().stream()
                .map(Policy::lifecycle)
                .flatMap(lifecycle -> Stream.of(lifecycle.pauseAfter(), lifecycle.expireAfter()))
                .map(span -> span.toMillis() / 4)
                .reduce(LONGEST_ROUND.toMillis(), Math::min);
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
                runtimes.hostServices().memory().enforce();
            } while (!stop.await(roundMillis(), TimeUnit.MILLISECONDS));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            stopped.countDown();
        }
    }

    private boolean tend(Sandbox sandbox) throws IOException, InterruptedException {
        if (openSandboxes.isOutdated(sandbox)) {
            openSandboxes.renew(sandbox.address);
            return true;
        }
        sandbox.measure();
        Optional<ExecutionState> bench = sandbox.sessions.bench();
        if (bench.isPresent()) {
            bench.get().forgetEndedProcesses();
        }
        boolean working = !jobs.running(sandbox.address).isEmpty();
        if (working) {
            sandbox.touch();
        }
        if (sandbox.expires().isBefore(Instant.now())) {
            openSandboxes.expire(sandbox.address, Duration.ofSeconds(1));
            return true;
        }
        if (!working && sandbox.lastUsed().plus(HALT_AFTER).isBefore(Instant.now())) {
            sandbox.sessions.haltIdle();
        }
        if (working || !isUnused(sandbox)) {
            return false;
        }
        return (bench.isEmpty() || !bench.get().hasProcesses()) && pause(sandbox, true);
    }

    private static boolean isUnused(Sandbox sandbox) {
        return sandbox.lastUsed()
                .plus(sandbox.runtime.policy().lifecycle().pauseAfter())
                .isBefore(Instant.now());
    }

    /** What a pause would cost, as it was at one moment, since a sort needs keys that stand still. */
    private record Candidate(Sandbox sandbox, boolean losesMemory, Instant lastUsed) {}

    /**
     * Pauses the least recently used sandbox that has a VM and no work. One that would lose its memory comes after all
     * that would not. Returns whether there was one.
     */
    boolean freeMemory(Optional<String> tenant) {
        return openSandboxes.locks.allOpen().stream()
                .filter(sandbox ->
                        tenant.map(sandbox.address.owner().tenant()::equals).orElse(true))
                .filter(sandbox -> !sandbox.sessions.describe().isEmpty())
                .map(sandbox ->
                        new Candidate(sandbox, sandbox.sessions.whyNeverSaved().isPresent(), sandbox.lastUsed()))
                .sorted(Comparator.comparing(Candidate::losesMemory).thenComparing(Candidate::lastUsed))
                .map(Candidate::sandbox)
                .anyMatch(
                        sandbox -> attempt("pause the sandbox " + sandbox.address.name(), () -> pause(sandbox, false)));
    }

    private boolean pause(Sandbox sandbox, boolean onlyIfUnused) throws IOException, InterruptedException {
        Optional<SandboxLocks.Hold> seized = openSandboxes.locks.trySeize(sandbox.address, "paused", Duration.ZERO);
        if (seized.isEmpty()) {
            return false;
        }
        try (SandboxLocks.Hold hold = seized.get()) {
            if (!hold.open().equals(Optional.of(sandbox))
                    || !jobs.running(sandbox.address).isEmpty()
                    || (onlyIfUnused && !isUnused(sandbox))) {
                return false;
            }
            openSandboxes.pause(hold, "", onlyIfUnused ? "idle" : "to make room for another VM")
                    .close();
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
