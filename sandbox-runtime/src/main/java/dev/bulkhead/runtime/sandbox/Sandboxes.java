package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.execution.CodeRequest;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.execution.Requester;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.packages.Installation;
import dev.bulkhead.runtime.packages.InstallReport;
import dev.bulkhead.runtime.packages.Specifiers;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.session.MemoryBudget;
import dev.bulkhead.runtime.session.PolicyRuntime;
import dev.bulkhead.runtime.session.TenantRuntimes;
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
        AutoCloseable listen(SandboxLifecycle sandboxLifecycle, SandboxAddress address, Path socket) throws IOException;
    }

    private final Jobs<SandboxAddress> jobs = new Jobs<>(address -> address.owner().tenant());
    private final List<MemoryBudget.Relief> reliefs = new CopyOnWriteArrayList<>();
    private final TenantRuntimes runtimes;
    private final SandboxStore store;
    private final OpenSandboxes openSandboxes;
    private final SandboxLifecycle sandboxLifecycle;
    private final Loans loans;
    private final JobCalls jobCalls;
    private final Reaper reaper;

    @SuppressWarnings("NullAway.Init") // the two callbacks run only once a call has come
    public Sandboxes(PolicySet policies, Locations locations, Reception reception) {
        runtimes = new TenantRuntimes(policies, locations, this::freeMemory);
        store = new SandboxStore(runtimes);
        JobResults results = new JobResults(runtimes, store);
        openSandboxes = new OpenSandboxes(
                runtimes,
                store,
                jobs,
                results,
                sandbox -> sandbox.attach(reception.listen(sandboxLifecycle(), sandbox.address, sandbox.layout.socket())));
        sandboxLifecycle = new SandboxLifecycle(runtimes, store, openSandboxes, jobs, "");
        loans = new Loans(openSandboxes, jobs);
        jobCalls = new JobCalls(store, openSandboxes, jobs, results);
        reaper = new Reaper(runtimes, store, openSandboxes, jobs);
    }

    private boolean freeMemory(Optional<String> tenant) {
        return reliefs.stream().anyMatch(relief -> relief.freeMemory(tenant)) || reaper.freeMemory(tenant);
    }

    /** Adds a way to end idle VMs, which is tried before a sandbox is paused. */
    public void addRelief(MemoryBudget.Relief relief) {
        reliefs.add(relief);
    }

    /** That of the server's own policy. */
    public PolicyRuntime runtime() {
        return runtimes.of(TenantRuntimes.ANY_TENANT);
    }

    public PolicyRuntime runtime(String tenant) {
        return runtimes.of(tenant);
    }

    public PolicySet policies() {
        return runtimes.policies();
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
        return runtimes.hostServices().audit();
    }

    /** Records what has happened, or counts it for later if the log cannot be written. */
    public void record(AuditEvent event) {
        runtimes.hostServices().trail().keep(event);
    }

    /** Returns once no VM has anything that the new policies do not give. Network connections end first of all. */
    public synchronized void reload(PolicySet policies) {
        List<PolicyRuntime> retired = runtimes.replace(policies);
        retired.forEach(runtime -> runtime.egress().disconnect());
        forEach(
                openSandboxes.locks.allOpen().stream().filter(openSandboxes::isOutdated).toList(),
                sandbox ->
                        Reaper.attempt("bring the sandbox " + sandbox.address.name() + " under the new policy", () -> {
                            openSandboxes.renew(sandbox.address);
                            return true;
                        }));
        retired.forEach(PolicyRuntime::close);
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

    public SandboxLifecycle sandboxLifecycle() {
        return sandboxLifecycle;
    }

    public JobCalls jobs() {
        return jobCalls;
    }

    public FileTransfers files() {
        return new FileTransfers(openSandboxes);
    }

    /** Returns when the code has ended, or has started if it is for the background, or has run for a call's time. */
    public ExecutionReport execute(CallContext context, CodeRequest code) throws InterruptedException {
        Execution execution = Execution.of(
                Jobs.newId(),
                new Requester(context.tenant(), context.call(), context.token()),
                runtimes.hostServices().unreadInput(),
                code,
                step -> code.launch().isPresent()
                        ? loans.forLaunch(
                                context.reportingTo(step),
                                runtime(context.tenant()),
                                code.launch().get())
                        : loans.forCode(context.reportingTo(step)));
        return (ExecutionReport) jobCalls.run(
                context,
                code.tool(),
                execution.id(),
                execution,
                task -> code.background() && ((Execution) task).hasStarted());
    }

    /** Runs other work as a job at the errand's address, and returns when it has ended or has run for a call's time. */
    public Task.Report perform(CallContext context, String tool, Task task) throws InterruptedException {
        return jobCalls.run(context, new ToolName(tool), Jobs.newId(), task, running -> false);
    }

    /** Holds the sandbox for a hosted server that lives in it. */
    public Berth berth(CallContext context, ToolPolicy server) throws IOException, InterruptedException {
        return loans.forOwnTool(context, server);
    }

    public InstallReport install(CallContext context, Specifiers wanted) throws InterruptedException {
        Installation installation = new Installation(
                runtime(context.tenant()),
                wanted,
                context.scope().withTool(ToolName.INSTALL_PACKAGE.id()),
                step -> loans.forInstall(context.reportingTo(step)));
        return (InstallReport) jobCalls.run(context, ToolName.INSTALL_PACKAGE, Jobs.newId(), installation, task -> false);
    }

    /** Ends a sandbox's VMs without saving them, and keeps the sandbox only if it has files or an unread result. */
    public void dismiss(SandboxAddress address) throws IOException, InterruptedException {
        try (SandboxLocks.Hold hold = openSandboxes.seizeByForce(address, "stopped", SERVER_STOPPED)) {
            Optional<FolderLock> lock = openSandboxes.stop(hold, SERVER_STOPPED);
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
        openSandboxes.refuseNew();
        forEach(openSandboxes.locks.allOpen(), sandbox -> {
            if (!Reaper.attempt("pause the sandbox " + sandbox.address.name(), () -> pauseForExit(sandbox.address))) {
                sandbox.close();
            }
        });
        Reaper.attempt("remove this server's scratch files", () -> {
            runtimes.close();
            return true;
        });
    }

    private boolean pauseForExit(SandboxAddress address) throws IOException, InterruptedException {
        try (SandboxLocks.Hold hold = openSandboxes.seizeByForce(address, "paused", SERVER_STOPPED)) {
            openSandboxes.pause(hold, "", SERVER_STOPPED).close();
        }
        return true;
    }
}
