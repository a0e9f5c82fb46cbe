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
import dev.bulkhead.runtime.execution.Requester;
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
    private static final String SERVER_STOPPED = "the server stopped";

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
    private final JobCalls jobCalls;
    private final Reaper reaper;

    @SuppressWarnings("NullAway.Init") // the two callbacks run only once a call has come
    public Sandboxes(PolicySet policies, Locations locations, Reception reception) {
        tenancy = new Tenancy(policies, locations, this::freeMemory);
        store = new Store(tenancy);
        JobResults results = new JobResults(tenancy, store);
        custody = new Custody(
                tenancy,
                store,
                jobs,
                results,
                sandbox -> sandbox.attach(reception.listen(keeper(), sandbox.address, sandbox.layout.socket())));
        keeper = new Keeper(tenancy, store, custody, jobs, "");
        loans = new Loans(custody, jobs);
        jobCalls = new JobCalls(store, custody, jobs, results);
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

    public JobCalls jobs() {
        return jobCalls;
    }

    public FileTransfers files() {
        return new FileTransfers(custody);
    }

    /** Returns when the code has ended, or has started if it is for the background, or has run for a call's time. */
    public Executed execute(Errand errand, Code code) throws InterruptedException {
        Execution execution = Execution.of(
                Jobs.newId(),
                new Requester(errand.tenant(), errand.call(), errand.token()),
                tenancy.facilities().unreadInput(),
                code,
                step -> code.launch().isPresent()
                        ? loans.forLaunch(
                                errand.reportingTo(step),
                                platform(errand.tenant()),
                                code.launch().get())
                        : loans.forCode(errand.reportingTo(step)));
        return (Executed) jobCalls.run(
                errand,
                code.tool(),
                execution.id(),
                execution,
                task -> code.background() && ((Execution) task).hasStarted());
    }

    /** Runs other work as a job at the errand's address, and returns when it has ended or has run for a call's time. */
    public Task.Report perform(Errand errand, String tool, Task task) throws InterruptedException {
        return jobCalls.run(errand, new ToolName(tool), Jobs.newId(), task, running -> false);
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
        return (Installed) jobCalls.run(errand, ToolName.INSTALL_PACKAGE, Jobs.newId(), installation, task -> false);
    }

    /** Ends a sandbox's VMs without saving them, and keeps the sandbox only if it has files or an unread result. */
    public void dismiss(Address address) throws IOException, InterruptedException {
        try (Slots.Hold hold = custody.seizeByForce(address, "stopped", SERVER_STOPPED)) {
            Optional<FolderLock> lock = custody.stop(hold, SERVER_STOPPED);
            if (lock.isPresent()) {
                try (FolderLock unused = lock.get()) {
                    store.keepOnlyFiles(address, jobs.ended(address).stream().anyMatch(Job::hasUnreadResult));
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
        try (Slots.Hold hold = custody.seizeByForce(address, "paused", SERVER_STOPPED)) {
            custody.pause(hold, "", SERVER_STOPPED).close();
        }
        return true;
    }
}
