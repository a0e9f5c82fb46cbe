package dev.bulkhead.runtime.sandbox;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.backend.vm.VmLaunch;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.execution.Requester;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SandboxManifest;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.sandbox.store.SavedVm;
import dev.bulkhead.runtime.sandbox.store.StagingFolder;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** Moves a sandbox's execute VM to disk and back. The other tools' VMs hold no state. */
final class Hibernation {
    private static final String LOST =
            " Its processes, variables and own disk were lost. Shared files and packages are intact.";
    private static final int RESUME_ATTEMPTS = 3;

    private final SandboxStore store;
    private final Jobs<SandboxAddress> jobs;
    private final JobResults results;

    Hibernation(SandboxStore store, Jobs<SandboxAddress> jobs, JobResults results) {
        this.store = store;
        this.jobs = jobs;
        this.results = results;
    }

    /** Why the tool's memory is never written to disk, if it is not. */
    static Optional<String> whyNeverSaved(ToolPolicy tool) {
        if (tool.backend() == Backend.PROCESS) {
            return Optional.of("`isolation: process` cannot save memory");
        }
        return tool.holdsSecrets()
                ? Optional.of("a VM that holds a secret's real value is never saved")
                : Optional.empty();
    }

    /** The jobs that wait in a paused sandbox. A copy's get new ids when it is resumed. */
    static List<String> pausedJobs(SandboxFolder layout, SandboxManifest manifest) throws IOException {
        return SavedVm.read(layout.paused())
                .filter(saved -> !saved.isCopyIn(manifest.id))
                .map(SavedVm::jobIds)
                .orElse(List.of());
    }

    /** If this fails, the sandbox runs on as it did. Otherwise it is ready to be closed. */
    void save(Sandbox sandbox, String reason) throws IOException, InterruptedException {
        Optional<ExecutionState> executions = sandbox.vms.executionState();
        Optional<String> neverSaved = sandbox.vms.whyNeverSaved();
        if (executions.isEmpty()) {
            sandbox.vms
                    .lostExecuteVm()
                    .ifPresent(why -> sandbox.note("The execute VM had ended (" + why + ")." + LOST));
        } else if (neverSaved.isPresent()) {
            jobs.stop(
                    sandbox.address,
                    Task::canBePaused,
                    "its sandbox was paused (" + reason + "), and " + neverSaved.get());
            sandbox.note("The sandbox was paused, and " + neverSaved.get() + "." + LOST);
        } else {
            // A saved VM always looks lost until its folder is in place.
            write(sandbox, executions.get());
        }
        sandbox.setLive(false);
    }

    private void write(Sandbox sandbox, ExecutionState executions) throws IOException, InterruptedException {
        ToolSession session = executions.session();
        ExecutionState.Suspended state;
        try {
            state = executions.suspend();
        } catch (IOException e) {
            throw session.lost(e);
        }
        try (StagingFolder draft = store.draft()) {
            session.save(Files.createDirectory(draft.path()));
            SavedVm.write(draft.path(), sandbox.id(), session, state);
            Folders.publish(draft.path(), sandbox.layout.paused());
        } catch (IOException | RuntimeException e) {
            try {
                session.proceed();
                follow(sandbox, executions, state, false);
            } catch (IOException again) {
                throw session.lost(again);
            }
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The sandbox could not be paused (" + e.getMessage()
                            + "). It is still running and nothing was lost."
                            + " The operator should check that the state folder's disk has room.",
                    e);
        }
    }

    /** Resumes a sandbox's saved VM, if it has one. A VM that can never run again is dropped, and the user is told. */
    void resume(Sandbox sandbox, boolean wasLive, CallContext context) throws IOException, InterruptedException {
        Path paused = sandbox.layout.paused();
        if (!Files.exists(paused)) {
            if (wasLive) {
                sandbox.note("The server that ran this sandbox ended without pausing it." + LOST);
                sandbox.setLive(false);
            }
            return;
        }
        Optional<SavedVm> saved = SavedVm.read(paused);
        Optional<String> obstacle = (saved.isPresent() ? saved.get().damagedFile(paused) : Optional.of("session.json"))
                .map(file -> "its file " + file + " is missing or damaged on the host");
        if (obstacle.isEmpty()) {
            obstacle = resumeWhole(sandbox, saved.orElseThrow(), context);
        }
        if (obstacle.isPresent()) {
            Folders.delete(paused);
            sandbox.note("The sandbox's saved VM could not be resumed: " + obstacle.get() + "." + LOST);
            sandbox.setLive(false);
        }
    }

    /** Returns why the VM is lost, if it is. What this throws has left the VM saved as it was. */
    private Optional<String> resumeWhole(Sandbox sandbox, SavedVm saved, CallContext context)
            throws IOException, InterruptedException {
        ToolSession.Plan plan = sandbox.plan(ToolName.EXECUTE, context);
        Optional<String> misfit = saved.misfit(sandbox.runtime.sessions(), plan, context.progress());
        if (misfit.isPresent() || saved.layerCount() > sandbox.layers().size()) {
            return misfit.or(() -> Optional.of("it had packages that the sandbox does not"));
        }
        jobs.requireRoom(sandbox.address, saved.jobIds().size());
        ExecutionState.Suspended executions = saved.executionState(sandbox.layout.paused());
        jobs.beginTransit(sandbox.address, saved.jobIds());
        try (StagingFolder taken = store.draft()) {
            // From here on the files may change, and the saved VM would no longer fit them.
            sandbox.setLive(true);
            Files.move(sandbox.layout.paused(), taken.path(), ATOMIC_MOVE);
            return adopt(sandbox, start(sandbox, plan, saved, taken.path()), executions, saved.isCopyIn(sandbox.id()));
        } catch (Unresumable e) {
            return Optional.of(e.reason);
        } finally {
            jobs.endTransit(sandbox.address);
        }
    }

    private static final class Unresumable extends Exception {
        private static final long serialVersionUID = 1L;

        final String reason;

        Unresumable(Exception cause) {
            super(cause);
            reason = String.valueOf(cause.getMessage()).lines().findFirst().orElse("");
        }
    }

    /**
     * Tries again for as long as the images are as they were saved. They are given up only if a new VM does start, since
     * otherwise the fault is the host's, and may pass.
     */
    private static ToolSession start(Sandbox sandbox, ToolSession.Plan plan, SavedVm saved, Path images)
            throws IOException, Unresumable {
        Path disk = images.resolve(VmLaunch.DISK);
        FileTime written = Files.getLastModifiedTime(disk);
        AtomicBoolean connected = new AtomicBoolean();
        List<Path> layers = sandbox.layers().subList(0, saved.layerCount());
        for (int attempt = 1; ; attempt++) {
            try {
                return sandbox.runtime.sessions().resume(plan, images, layers, () -> connected.set(true));
            } catch (Fault | IOException e) {
                boolean vmFailed = e instanceof Fault fault && fault.code() == Fault.Code.VM_FAILED;
                if (connected.get()
                        || !Files.getLastModifiedTime(disk).equals(written)
                        || (vmFailed && attempt == RESUME_ATTEMPTS)) {
                    throw new Unresumable(e);
                }
                if (!vmFailed || (attempt == RESUME_ATTEMPTS - 1 && !canStartAnew(sandbox, plan))) {
                    Files.move(images, sandbox.layout.paused(), ATOMIC_MOVE);
                    sandbox.setLive(false);
                    if (vmFailed) {
                        throw new Fault(
                                Fault.Code.VM_FAILED,
                                "The sandbox is still paused, and nothing is lost. Call again. " + e.getMessage(),
                                e);
                    }
                    throw e;
                }
            }
        }
    }

    private static boolean canStartAnew(Sandbox sandbox, ToolSession.Plan plan) {
        try (ToolSession unused = sandbox.runtime.sessions().start(plan, step -> {})) {
            return true;
        } catch (IOException | Fault e) {
            return false;
        }
    }

    private Optional<String> adopt(Sandbox sandbox, ToolSession session, ExecutionState.Suspended state, boolean copy)
            throws InterruptedException {
        try {
            ExecutionState executions = ExecutionState.load(
                    session, sandbox.outputs, sandbox.runtime.redaction().redactor(), state.executions(), copy);
            follow(sandbox, executions, state, copy);
            sandbox.vms.adopt(executions);
            return Optional.empty();
        } catch (IOException | RuntimeException e) {
            session.close();
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    private void follow(Sandbox sandbox, ExecutionState executions, ExecutionState.Suspended state, boolean copy)
            throws IOException {
        for (Execution execution : executions.resume(state, copy)) {
            Requester requester = execution.requester();
            Job job = jobs.resume(execution.id(), sandbox.address, requester.token(), execution, progress -> {
                try (AuditTrail.Stay unused = executions.session().trail().enter(requester.call())) {
                    execution.await();
                }
                sandbox.touch();
            });
            results.recordEnd(
                    job,
                    CallContext.quiet(sandbox.address, requester.call()),
                    executions.session().tool().name());
        }
    }
}
