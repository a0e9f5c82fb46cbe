package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.execution.Code;
import dev.bulkhead.runtime.execution.Executed;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.packages.Installation;
import dev.bulkhead.runtime.packages.Installed;
import dev.bulkhead.runtime.packages.Specifiers;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.session.Platform;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/** The sandboxes of one server. Making this is quick: VMs start when calls need them. */
public final class Sandboxes implements AutoCloseable {
    /** Listens for operators at a sandbox's socket for as long as this process holds the sandbox. */
    public interface Reception {
        AutoCloseable listen(Keeper keeper, Address address, Path socket) throws IOException;
    }

    private final Jobs<Address> jobs = new Jobs<>();
    private final Platform platform;
    private final AuditLog audit;
    private final Store store;
    private final Custody custody;
    private final Keeper keeper;
    private final Loans loans;
    private final Reaper reaper;

    @SuppressWarnings("NullAway.Init") // the two callbacks run only once a call has come
    public Sandboxes(Policy policy, Locations locations, Reception reception) {
        platform = new Platform(policy, locations, this::freeMemory);
        audit = new AuditLog(locations.state(), () -> policy.operations().audit());
        store = new Store(locations.state(), policy.lifecycle());
        custody = new Custody(
                platform,
                store,
                jobs,
                sandbox -> sandbox.attach(reception.listen(keeper(), sandbox.address, sandbox.layout.socket())));
        keeper = new Keeper(platform, store, custody, jobs);
        loans = new Loans(platform, custody);
        reaper = new Reaper(locations.state(), policy.lifecycle(), store, custody, jobs);
    }

    private boolean freeMemory() {
        return reaper.freeMemory();
    }

    public Platform platform() {
        return platform;
    }

    /** The server's policy, as it is now. */
    public Policy policy() {
        return platform.policy();
    }

    /** The policy that binds a tenant now. */
    public Policy policy(String tenant) {
        return platform.policy();
    }

    public AuditLog audit() {
        return audit;
    }

    public Keeper keeper() {
        return keeper;
    }

    public FileTransfers files() {
        return new FileTransfers(platform, custody);
    }

    /** Returns when the code has ended, or has started if it is for the background, or has run for a call's time. */
    public Executed execute(Address address, Code code, Consumer<String> progress) throws InterruptedException {
        Execution execution = Execution.of(Jobs.newId(), code, step -> loans.forCode(address, step));
        Job job = jobs.start(execution.id(), address, execution);
        Executed report = (Executed) job.awaitOrCancel(() -> code.background() && execution.hasStarted(), progress);
        if (report.job().isEmpty()) {
            jobs.forget(job);
        }
        return report;
    }

    public Installed install(Address address, Specifiers wanted, Consumer<String> progress)
            throws InterruptedException {
        Job job = jobs.start(
                Jobs.newId(), address, new Installation(platform, wanted, step -> loans.forInstall(address, step)));
        return (Installed) job.awaitOrCancel(() -> false, progress);
    }

    /** Waits for a job's end or for new output. */
    public Task.Report await(Owner owner, String id, Consumer<String> progress)
            throws IOException, InterruptedException {
        return find(owner, id, progress).awaitNews(Job.CALL_PATIENCE.minusSeconds(5), progress);
    }

    /** Empty text closes the job's input. */
    public Task.Report input(Owner owner, String id, String text, Consumer<String> progress)
            throws IOException, InterruptedException {
        Job job = find(owner, id, progress);
        if (job.hasEnded()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "This job has ended, so it takes no input. The action wait gives its result.");
        }
        job.task().input(text);
        return job.awaitNews(Duration.ofSeconds(3), progress);
    }

    public Task.Report kill(Owner owner, String id) throws IOException, InterruptedException {
        return find(owner, id, step -> {}).kill();
    }

    private Job find(Owner owner, String id, Consumer<String> progress) throws IOException, InterruptedException {
        if (jobs.find(id).isEmpty()) {
            for (Status sandbox : keeper.sandboxes(Optional.of(owner))) {
                if (sandbox.jobs().contains(id)) {
                    custody.visit(sandbox.address(), false, progress).close();
                }
            }
        }
        Jobs.Entry<Address> entry = jobs.find(id)
                .filter(found -> found.home().owner().equals(owner))
                .orElseThrow(() -> new Fault(
                        Fault.Code.NOT_FOUND,
                        "You have no job with that id. A job is lost if its server is killed. The sandbox tool's action"
                                + " status lists the jobs that are running."));
        custody.slots.peek(entry.home()).ifPresent(Sandbox::touch);
        if (entry.job().task() instanceof Execution execution) {
            execution.refresh();
        }
        return entry.job();
    }

    /** Ends a sandbox's VMs without saving them, and keeps the sandbox only if it has files. */
    public void dismiss(Address address) throws IOException, InterruptedException {
        jobs.stopAll(address);
        try (Slots.Hold hold = custody.seize(address)) {
            Optional<FolderLock> lock = custody.stop(hold);
            if (lock.isPresent()) {
                try (FolderLock unused = lock.get()) {
                    store.keepOnlyFiles(address);
                }
            }
        }
    }

    /** Pauses every sandbox that this process holds, so that a later one can go on with it. */
    @Override
    public void close() {
        reaper.close();
        custody.refuseNew();
        for (Sandbox sandbox : custody.slots.allOpen()) {
            boolean paused =
                    Reaper.attempt("pause the sandbox " + sandbox.address.name(), () -> pauseForExit(sandbox.address));
            if (!paused) {
                sandbox.close();
            }
        }
        Reaper.attempt("remove this server's scratch files", () -> {
            platform.close();
            return true;
        });
    }

    private boolean pauseForExit(Address address) throws IOException, InterruptedException {
        for (Job job : jobs.running(address)) {
            if (!(job.task() instanceof Execution execution && execution.canBePaused())) {
                job.stop();
            }
        }
        keeper.pause(address);
        return true;
    }
}
