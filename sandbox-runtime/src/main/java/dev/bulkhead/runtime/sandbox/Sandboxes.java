package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.PolicySet;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.Event;
import dev.bulkhead.runtime.execution.Code;
import dev.bulkhead.runtime.execution.Executed;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.packages.Installation;
import dev.bulkhead.runtime.packages.Installed;
import dev.bulkhead.runtime.packages.Specifiers;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.session.MemoryBudget;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.session.Tenancy;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The sandboxes of one server. Making this is quick: VMs start when calls need them. */
public final class Sandboxes implements AutoCloseable {
    private static final int PAUSES_AT_ONCE = 8;

    /** Listens for operators at a sandbox's socket for as long as this process holds the sandbox. */
    public interface Reception {
        AutoCloseable listen(Keeper keeper, Address address, Path socket) throws IOException;
    }

    private final Jobs<Address> jobs = new Jobs<>(address -> address.owner().tenant());
    private final List<MemoryBudget.Relief> reliefs = new CopyOnWriteArrayList<>();
    private final Tenancy tenancy;
    private final Store store;
    private final Custody custody;
    private final Keeper keeper;
    private final Loans loans;
    private final Reaper reaper;

    @SuppressWarnings("NullAway.Init") // the two callbacks run only once a call has come
    public Sandboxes(PolicySet policies, Locations locations, Reception reception) {
        tenancy = new Tenancy(policies, locations, this::freeMemory);
        store = new Store(tenancy);
        custody = new Custody(
                tenancy,
                store,
                jobs,
                sandbox -> sandbox.attach(reception.listen(keeper(), sandbox.address, sandbox.layout.socket())));
        keeper = new Keeper(tenancy, store, custody, jobs, "");
        loans = new Loans(custody);
        reaper = new Reaper(tenancy, store, custody, jobs);
    }

    private boolean freeMemory(Optional<String> tenant) {
        return reliefs.stream().anyMatch(relief -> relief.freeMemory(tenant)) || reaper.freeMemory(tenant);
    }

    /** Adds a way to end idle VMs, which is tried before a sandbox is paused. */
    public void addRelief(MemoryBudget.Relief relief) {
        reliefs.add(relief);
    }

    /** That of the server's own policy. */
    public Platform platform() {
        return tenancy.of(Tenancy.ANY_TENANT);
    }

    public Platform platform(String tenant) {
        return tenancy.of(tenant);
    }

    public PolicySet policies() {
        return tenancy.policies();
    }

    /** The server's policy, as it is now. */
    public Policy policy() {
        return policies().server();
    }

    /** The policy that binds a tenant now. */
    public Policy policy(String tenant) {
        return policies().of(tenant);
    }

    public AuditLog audit() {
        return tenancy.facilities().audit();
    }

    /** Records what has happened, or counts it for later if the log cannot be written. */
    public void record(Event event) {
        tenancy.facilities().trail().keep(event);
    }

    /** Returns once no VM has anything that the new policies do not give. Network connections end first of all. */
    public synchronized void reload(PolicySet policies) {
        List<Platform> retired = tenancy.replace(policies);
        retired.forEach(platform -> platform.egress().disconnect());
        forEach(
                custody.slots.allOpen().stream().filter(custody::isOutdated).toList(),
                sandbox ->
                        Reaper.attempt("bring the sandbox " + sandbox.address.name() + " under the new policy", () -> {
                            custody.renew(sandbox.address);
                            return true;
                        }));
        retired.forEach(Platform::close);
    }

    /** Works on several at a time, so that one that is slow to let go holds few others up. */
    private static void forEach(List<Sandbox> sandboxes, Consumer<Sandbox> work) {
        Queue<Sandbox> waiting = new ConcurrentLinkedQueue<>(sandboxes);
        Stream.generate(() -> Threads.submit(() -> {
                    for (Sandbox next = waiting.poll(); next != null; next = waiting.poll()) {
                        work.accept(next);
                    }
                    return true;
                }))
                .limit(Math.min(sandboxes.size(), PAUSES_AT_ONCE))
                .toList()
                .forEach(CompletableFuture::join);
    }

    public Keeper keeper() {
        return keeper;
    }

    public FileTransfers files() {
        return new FileTransfers(custody);
    }

    /** Returns when the code has ended, or has started if it is for the background, or has run for a call's time. */
    public Executed execute(Errand errand, Code code) throws InterruptedException {
        Execution execution = Execution.of(
                Jobs.newId(),
                errand.call(),
                code,
                step -> code.launch().isPresent()
                        ? loans.forLaunch(
                                errand.reportingTo(step),
                                platform(errand.tenant()),
                                code.launch().get())
                        : loans.forCode(errand.reportingTo(step)));
        Job job = jobs.start(execution.id(), errand.address(), execution);
        Executed report =
                (Executed) job.awaitOrCancel(() -> code.background() && execution.hasStarted(), errand.progress());
        if (report.job().isEmpty()) {
            jobs.forget(job);
        } else {
            recordEnd(job, errand, code.tool());
        }
        return report;
    }

    /** Runs other work as a job at the errand's address, and returns when it has ended or has run for a call's time. */
    public Task.Report perform(Errand errand, String tool, Task task) throws InterruptedException {
        Job job = jobs.start(Jobs.newId(), errand.address(), task);
        Task.Report report = job.awaitOrCancel(() -> false, errand.progress());
        if (report.job().isEmpty()) {
            jobs.forget(job);
        } else {
            recordEnd(job, errand, new ToolName(tool));
        }
        return report;
    }

    /** Holds the sandbox for a hosted server that lives in it. */
    public Berth berth(Errand errand, ToolPolicy server) throws IOException, InterruptedException {
        return loans.forOwnTool(errand, server);
    }

    public Installed install(Errand errand, Specifiers wanted) throws InterruptedException {
        Installation installation = new Installation(
                platform(errand.tenant()),
                wanted,
                errand.scope().withTool(ToolName.INSTALL_PACKAGE.id()),
                step -> loans.forInstall(errand.reportingTo(step)));
        Job job = jobs.start(Jobs.newId(), errand.address(), installation);
        Installed report = (Installed) job.awaitOrCancel(() -> false, errand.progress());
        if (report.job().isPresent()) {
            recordEnd(job, errand, ToolName.INSTALL_PACKAGE);
        }
        return report;
    }

    private void recordEnd(Job job, Errand errand, ToolName tool) {
        job.recordEnd(tenancy.facilities().trail(), errand.scope().withTool(tool.id()));
    }

    /** The sandbox that has this job, be it running or paused. */
    public Optional<Address> homeOf(Owner owner, String id) throws IOException {
        Optional<Jobs.Entry<Address>> entry = jobs.find(id);
        return entry.isPresent()
                ? entry.map(Jobs.Entry::home).filter(home -> home.owner().equals(owner))
                : keeper.sandboxes(Optional.of(owner)).stream()
                        .filter(sandbox -> sandbox.jobs().contains(id))
                        .map(Status::address)
                        .findFirst();
    }

    /** Waits for a job's end or for new output. The errand's address is the job's {@linkplain #homeOf home}. */
    public Task.Report await(Errand errand, String id) throws IOException, InterruptedException {
        return find(errand, id).awaitNews(Job.CALL_PATIENCE.minusSeconds(5), errand.progress());
    }

    /** Empty text closes the job's input. */
    public Task.Report input(Errand errand, String id, String text) throws IOException, InterruptedException {
        Job job = find(errand, id);
        if (job.hasEnded()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "This job has ended, so it takes no input. The action wait gives its result.");
        }
        job.task().input(text);
        return job.awaitNews(Duration.ofSeconds(3), errand.progress());
    }

    public Task.Report kill(Errand errand, String id) throws IOException, InterruptedException {
        return find(errand, id).kill();
    }

    public static Fault noSuchJob() {
        return new Fault(
                Fault.Code.NOT_FOUND,
                "You have no job with that id. A job is lost if its server is killed. The sandbox tool's action"
                        + " status lists the jobs that are running.");
    }

    private Job find(Errand errand, String id) throws IOException, InterruptedException {
        if (jobs.find(id).isEmpty()) {
            custody.visit(errand, false).close();
        }
        Jobs.Entry<Address> entry = jobs.find(id)
                .filter(found -> found.home().equals(errand.address()))
                .orElseThrow(Sandboxes::noSuchJob);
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
    public synchronized void close() {
        reaper.close();
        custody.refuseNew();
        forEach(custody.slots.allOpen(), sandbox -> {
            if (!Reaper.attempt("pause the sandbox " + sandbox.address.name(), () -> pauseForExit(sandbox.address))) {
                sandbox.close();
            }
        });
        Reaper.attempt("remove this server's scratch files", () -> {
            tenancy.close();
            return true;
        });
    }

    private boolean pauseForExit(Address address) throws IOException, InterruptedException {
        custody.stopUnpausable(address);
        try (Slots.Hold hold = custody.seize(address)) {
            custody.pause(hold, "", "the server stopped").close();
        }
        return true;
    }
}
