package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.execution.Workbench;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.packages.KitLayer;
import dev.bulkhead.runtime.packages.LayerShelf;
import dev.bulkhead.runtime.session.Tenancy;
import dev.bulkhead.runtime.vm.Hypervisor;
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
    private final Tenancy tenancy;
    private final Store store;
    private final Custody custody;
    private final Jobs<Address> jobs;
    private final CountDownLatch stop = new CountDownLatch(1);
    private final CountDownLatch stopped = new CountDownLatch(1);

    Reaper(Tenancy tenancy, Store store, Custody custody, Jobs<Address> jobs) {
        this.state = tenancy.facilities().locations().state();
        this.tenancy = tenancy;
        this.store = store;
        this.custody = custody;
        this.jobs = jobs;
        Threads.start(this::run);
    }

    private long roundMillis() {
        return tenancy.policies().all().stream()
                .map(Policy::lifecycle)
                .flatMap(lifecycle -> Stream.of(lifecycle.pauseAfter(), lifecycle.expireAfter()))
                .map(span -> span.toMillis() / 4)
                .reduce(LONGEST_ROUND.toMillis(), Math::min);
    }

    private void run() {
        try {
            do {
                attempt("sweep what killed servers left", () -> {
                    Hypervisor.sweep(state);
                    return true;
                });
                attempt("sweep the sandboxes", () -> {
                    store.sweep();
                    return true;
                });
                attempt("sweep the layers", () -> {
                    LayerShelf.sweep(state);
                    KitLayer.sweep(state);
                    return true;
                });
                for (Sandbox sandbox : custody.slots.allOpen()) {
                    attempt("pause or expire the sandbox " + sandbox.address.name(), () -> tend(sandbox));
                }
                tenancy.facilities().memory().enforce();
            } while (!stop.await(roundMillis(), TimeUnit.MILLISECONDS));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            stopped.countDown();
        }
    }

    private boolean tend(Sandbox sandbox) throws IOException, InterruptedException {
        if (custody.isOutdated(sandbox)) {
            custody.renew(sandbox.address);
            return true;
        }
        sandbox.measure();
        Optional<Workbench> bench = sandbox.sessions.bench();
        if (bench.isPresent()) {
            bench.get().forgetEndedProcesses();
        }
        boolean working = !jobs.running(sandbox.address).isEmpty();
        if (working) {
            sandbox.touch();
        }
        if (sandbox.expires().isBefore(Instant.now())) {
            custody.expire(sandbox.address, Duration.ofSeconds(1));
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
                .plus(sandbox.platform.policy().lifecycle().pauseAfter())
                .isBefore(Instant.now());
    }

    /** What a pause would cost, as it was at one moment, since a sort needs keys that stand still. */
    private record Candidate(Sandbox sandbox, boolean losesMemory, Instant lastUsed) {}

    /**
     * Pauses the least recently used sandbox that has a VM and no work. One that would lose its memory comes after all
     * that would not. Returns whether there was one.
     */
    boolean freeMemory(Optional<String> tenant) {
        return custody.slots.allOpen().stream()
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
        Optional<Slots.Hold> seized = custody.slots.trySeize(sandbox.address, "paused", Duration.ZERO);
        if (seized.isEmpty()) {
            return false;
        }
        try (Slots.Hold hold = seized.get()) {
            if (!hold.open().equals(Optional.of(sandbox))
                    || !jobs.running(sandbox.address).isEmpty()
                    || (onlyIfUnused && !isUnused(sandbox))) {
                return false;
            }
            custody.pause(hold, "", onlyIfUnused ? "idle" : "to make room for another VM")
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
