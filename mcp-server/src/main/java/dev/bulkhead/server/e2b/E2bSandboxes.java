package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.SandboxLoad;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.auth.Identity;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** The life of a sandbox after its making: its time-outs, pauses and end. */
final class E2bSandboxes {
    private static final int MAX_SAMPLES = 720;
    private static final System.Logger LOG = System.getLogger(E2bSandboxes.class.getName());

    record Described(E2bRecord record, SandboxStatus status) {}

    private final Sandboxes sandboxes;
    private final E2bDoors doors;
    private final E2bRecords records;

    E2bSandboxes(Sandboxes sandboxes, E2bDoors doors, E2bRecords records) {
        this.sandboxes = sandboxes;
        this.doors = doors;
        this.records = records;
    }

    /** For the control API. Another's sandbox looks like none. */
    Visit find(Identity identity, String id) throws IOException, InterruptedException {
        Optional<E2bSandbox> own =
                records.find(id).filter(found -> found.record().owner().equals(E2bDoors.owner(identity)));
        if (own.isEmpty() || !settle(own.get())) {
            throw missing();
        }
        return new Visit(own.get(), identity, Optional.empty());
    }

    private static E2bRefusal missing() {
        return new E2bRefusal(404, "You have no running sandbox with that id. It may have timed out, or be paused.");
    }

    /** For a sandbox's own ports. It resumes one that asked for that. */
    void requireRunning(Visit visit) throws IOException, InterruptedException {
        E2bSandbox sandbox = visit.sandbox();
        if (sandbox.ending) {
            sandbox.change(() -> true);
        }
        Schedule schedule = settle(sandbox) ? sandbox.record().schedule() : null;
        if (schedule != null && schedule.paused() && schedule.resumesByTraffic()) {
            connect(visit, Math.max(schedule.timeoutSeconds(), Schedule.USUAL_TIMEOUT));
        }
        if (!sandbox.isRunning()) {
            throw E2bRefusal.notRunning();
        }
    }

    /** Drops the records of what other processes have removed. They hold their makers' variables. */
    void forgetRemoved() {
        settleAll(sandbox -> sandbox.record().schedule().dueAt(Instant.now()) == Schedule.Due.NOTHING);
        try {
            records.keepSnapshots(
                    sandboxes.lifecycle().snapshots(Optional.empty()).stream().map(SandboxStatus::address));
        } catch (IOException e) {
            LOG.log(System.Logger.Level.WARNING, "The records of snapshots could not be tidied: " + e.getMessage());
        }
    }

    void settleOverdue() {
        settleAll(sandbox -> sandbox.record().schedule().dueAt(Instant.now()) != Schedule.Due.NOTHING);
    }

    private void settleAll(Predicate<E2bSandbox> which) {
        for (E2bSandbox sandbox : records.all()) {
            try {
                if (which.test(sandbox)) {
                    settle(sandbox);
                }
            } catch (IOException | Fault e) {
                LOG.log(
                        System.Logger.Level.WARNING,
                        "The sandbox " + sandbox.record().id() + " could not be ended at its time-out: "
                                + e.getMessage());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Does what is due by the clock, and returns whether the sandbox is still there. */
    private boolean settle(E2bSandbox sandbox) throws IOException, InterruptedException {
        try {
            sandboxes.lifecycle().status(sandbox.record().address());
            if (sandbox.record().schedule().dueAt(Instant.now()) != Schedule.Due.NOTHING) {
                sandbox.change(() -> endIfDue(sandbox));
            }
        } catch (Fault fault) {
            if (fault.code() != Fault.Code.NOT_FOUND && fault.code() != Fault.Code.EXPIRED) {
                throw fault;
            }
            records.removeAt(sandbox.record().address());
        }
        return !sandbox.isRemoved();
    }

    /** The clock never removes changes that wait for review. */
    private boolean endIfDue(E2bSandbox sandbox) throws IOException, InterruptedException {
        Schedule.Due due = sandbox.record().schedule().dueAt(Instant.now());
        if (due == Schedule.Due.KILL
                && sandboxes.lifecycle().reviews().hasUnapplied(sandbox.record().address())) {
            records.update(sandbox, record -> record.with(record.schedule().keptFor(Optional.empty())));
            due = Schedule.Due.PAUSE;
        }
        return due != Schedule.Due.NOTHING && end(sandbox, due == Schedule.Due.KILL, "");
    }

    /** Kills or pauses it, in its turn. */
    private boolean end(E2bSandbox sandbox, boolean forGood, String call) throws IOException, InterruptedException {
        SandboxAddress address = sandbox.record().address();
        sandbox.ending = true;
        try {
            if (forGood) {
                sandboxes.lifecycle().during(call).delete(address);
                records.removeAt(address);
            } else {
                sandboxes.lifecycle().during(call).pause(address);
                records.update(sandbox, record -> record.with(record.schedule().pausedAt(Instant.now())));
            }
            return true;
        } finally {
            sandbox.ending = false;
        }
    }

    void kill(Visit visit) throws InterruptedException {
        doors.asAction(
                visit.bearer(),
                SandboxAction.DELETE,
                Map.of(),
                call -> visit.sandbox()
                        .change(() -> end(visit.sandbox(), true, call.context().call())));
    }

    /** Returns false if it was paused already. */
    boolean pause(Visit visit) throws InterruptedException {
        E2bSandbox sandbox = visit.sandbox();
        return doors.asAction(
                visit.bearer(),
                SandboxAction.PAUSE,
                Map.of(),
                call -> sandbox.change(() -> sandbox.isRunning()
                        && end(sandbox, false, call.context().call())));
    }

    /** Resumes it if it is paused, and gives it at least so much time. Returns whether it was paused. */
    boolean connect(Visit visit, int seconds) throws IOException, InterruptedException {
        E2bSandbox sandbox = visit.sandbox();
        return sandbox.change(() -> {
            boolean paused = sandbox.record().schedule().paused();
            if (paused) {
                doors.requireAction(visit.bearer(), SandboxAction.RESUME);
            }
            return doors.asExecute(visit.bearer(), "connect", Map.of(), call -> {
                sandboxes
                        .setup()
                        .configure(call.context().address(), sandbox.record().options());
                sandboxes.setup().start(call.context());
                records.update(
                        sandbox,
                        record -> record.with(record.schedule().runningAtLeast(seconds, Instant.now()))
                                .withToken(visit.bearer().token()));
                return paused;
            });
        });
    }

    void reschedule(Visit visit, boolean mustRun, UnaryOperator<Schedule> change)
            throws IOException, InterruptedException {
        visit.sandbox().change(() -> {
            if (mustRun && !visit.sandbox().isRunning()) {
                throw missing();
            }
            return doors.asExecute(visit.bearer(), "schedule", Map.of(), call -> {
                records.update(visit.sandbox(), record -> record.with(change.apply(record.schedule())));
                return true;
            });
        });
    }

    void limitNetwork(Visit visit, NetworkOptions network) throws InterruptedException {
        doors.asExecute(
                visit.bearer(),
                "network",
                Map.of(),
                call -> visit.sandbox().change(() -> {
                    sandboxes
                            .setup()
                            .configure(
                                    call.context().address(),
                                    visit.sandbox().record().with(network).options());
                    records.update(visit.sandbox(), record -> record.with(network));
                    return true;
                }));
    }

    Described describe(Visit visit) throws InterruptedException {
        return doors.asAction(
                visit.bearer(),
                SandboxAction.STATUS,
                Map.of(),
                call -> new Described(
                        visit.sandbox().record(),
                        sandboxes.lifecycle().status(call.context().address())));
    }

    List<Described> list(Identity identity) throws InterruptedException {
        Owner owner = E2bDoors.owner(identity);
        return doors.asAction(
                E2bDoors.bearer(identity, new SandboxAddress(owner, SandboxName.DEFAULT)),
                SandboxAction.LIST,
                Map.of(),
                call -> {
                    List<Described> all = new ArrayList<>();
                    for (SandboxStatus status : sandboxes.lifecycle().sandboxes(Optional.of(owner))) {
                        records.find(status.address().name().text())
                                .map(E2bSandbox::record)
                                .filter(record -> record.owner().equals(owner)
                                        && record.schedule().dueAt(Instant.now()) != Schedule.Due.KILL)
                                .ifPresent(record -> all.add(new Described(record, status)));
                    }
                    return all;
                });
    }

    /** Takes a sample if the sandbox runs, and gives all that have been taken. */
    List<SandboxLoad> samples(Visit visit) throws InterruptedException {
        Deque<SandboxLoad> samples = visit.sandbox().samples;
        return doors.asAction(visit.bearer(), SandboxAction.STATUS, Map.of(), call -> {
            if (visit.sandbox().isRunning()) {
                samples.add(sandboxes.setup().load(call.context()));
            }
            if (samples.size() > MAX_SAMPLES) {
                samples.poll();
            }
            return List.copyOf(samples);
        });
    }
}
