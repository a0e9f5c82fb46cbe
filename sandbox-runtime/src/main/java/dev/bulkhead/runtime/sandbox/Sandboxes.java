package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxEvents;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import dev.bulkhead.runtime.session.HostServices;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.session.MemoryBudget;
import dev.bulkhead.runtime.templates.TemplateStore;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import dev.bulkhead.runtime.usage.Account;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The sandboxes of one server. Making this is quick: VMs start when calls need them. */
public final class Sandboxes implements AutoCloseable {
    private static final int PAUSES_AT_ONCE = 8;
    private static final String SERVER_STOPPED = "the server stopped";

    /** Listens for operators at a sandbox's socket for as long as this process holds the sandbox. */
    public interface OperatorListener {
        AutoCloseable listen(SandboxLifecycle sandboxLifecycle, SandboxAddress address, Path socket) throws IOException;
    }

    private final Jobs<SandboxAddress> jobs =
            new Jobs<>(address -> address.owner().tenant(), System::nanoTime);
    private final HostServices host;
    private final TenantRuntimes runtimes;
    private final SandboxStore store;
    private final OpenSandboxes openSandboxes;
    private final SandboxLifecycle sandboxLifecycle;
    private final SandboxTasks tasks;
    private final JobCalls jobCalls;
    private final Reaper reaper;

    @SuppressWarnings("NullAway.Init") // the listener runs only once a call has come
    public Sandboxes(PolicySet policies, Locations locations, OperatorListener operators) {
        runtimes = new TenantRuntimes(policies, locations);
        host = runtimes.hostServices();
        store = new SandboxStore(
                locations.state(), runtimes::policies, host.templates(), new SandboxEvents(host.trail(), host.usage()));
        JobResults results = new JobResults(
                store, host.trail(), tenant -> runtimes.of(tenant).redaction());
        openSandboxes = new OpenSandboxes(
                runtimes,
                store,
                jobs,
                results,
                sandbox -> sandbox.attach(operators.listen(lifecycle(), sandbox.address, sandbox.layout.socket())));
        sandboxLifecycle = new SandboxLifecycle(runtimes, store, openSandboxes, jobs, "");

        jobCalls = new JobCalls(store, openSandboxes, jobs, results);
        tasks = new SandboxTasks(runtimes, openSandboxes, jobs, jobCalls);
        reaper = new Reaper(locations.state(), runtimes::policies, host.memory(), store, openSandboxes, jobs);
        host.memory().setReclaimer(MemoryBudget.Loss.NOTHING, tenant -> reaper.freeMemory(tenant, false));
        host.memory()
                .setReclaimer(MemoryBudget.Loss.PROCESSES_AND_VARIABLES, tenant -> reaper.freeMemory(tenant, true));
    }

    /** How idle hosted servers are ended when memory is short. */
    public void reclaimServersBy(MemoryBudget.Reclaimer reclaimer) {
        host.memory().setReclaimer(MemoryBudget.Loss.SERVER_MEMORY, reclaimer);
    }

    public void onRemoval(Consumer<SandboxAddress> listener) {
        store.events.onRemoval(listener);
    }

    public Locations locations() {
        return host.locations();
    }

    public TemplateStore templates() {
        return host.templates();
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
        return host.audit();
    }

    /** Records what has happened, or counts it for later if the log cannot be written. */
    public void record(AuditEvent event) {
        host.trail().keep(event);
    }

    /** Counts bytes that a door has carried out of a sandbox and into it. A full disk costs only the count. */
    public void meter(SandboxAddress address, long sentBytes, long receivedBytes) {
        Account account = new Account(
                address.owner().tenant(), address.owner().user(), address.name().text(), false);
        Instant now = Instant.now();
        try {
            host.usage().ran(account, now, now, 0, 0, sentBytes, receivedBytes);
        } catch (IOException e) {
            System.getLogger(Sandboxes.class.getName())
                    .log(System.Logger.Level.WARNING, "Could not record a transfer's usage: " + e.getMessage());
        }
    }

    /** Returns once no VM has anything that the new policies do not give. Network connections end first of all. */
    public synchronized void reload(PolicySet policies) {
        List<PolicyRuntime> retired = runtimes.replace(policies);
        retired.forEach(PolicyRuntime::disconnect);
        forEach(
                openSandboxes.locks.allOpen().stream()
                        .filter(openSandboxes::isOutdated)
                        .toList(),
                sandbox ->
                        Reaper.attempt("bring the sandbox " + sandbox.address.name() + " under the new policy", () -> {
                            openSandboxes.applyNewPolicy(sandbox.address);
                            return true;
                        }));
        retired.forEach(PolicyRuntime::close);
    }

    /** Works on several at a time, so that one that is slow to let go holds few others up. */
    private static void forEach(List<Sandbox> sandboxes, Consumer<Sandbox> work) {
        Queue<Sandbox> waiting = new ConcurrentLinkedQueue<>(sandboxes);
        Stream.generate(() -> Threads.submit("sandbox-pause", () -> {
                    for (Sandbox next = waiting.poll(); next != null; next = waiting.poll()) {
                        work.accept(next);
                    }
                    return true;
                }))
                .limit(Math.min(sandboxes.size(), PAUSES_AT_ONCE))
                .toList()
                .forEach(CompletableFuture::join);
    }

    public SandboxLifecycle lifecycle() {
        return sandboxLifecycle;
    }

    public JobCalls jobs() {
        return jobCalls;
    }

    public FileTransfers files() {
        return new FileTransfers(openSandboxes);
    }

    public Terminals terminals() {
        return new Terminals(runtimes, openSandboxes, tasks, jobCalls);
    }

    public StreamedJobs streamedJobs() {
        return new StreamedJobs(host, openSandboxes, jobs, tasks, jobCalls);
    }

    public SandboxSetup setup() {
        return new SandboxSetup(runtimes, store, openSandboxes);
    }

    public SandboxTasks tasks() {
        return tasks;
    }

    /** Ends a sandbox's VMs without saving them, and keeps the sandbox only if it has files or an unread result. */
    public void dismiss(SandboxAddress address) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.exclusiveByForce(address, "stopped", SERVER_STOPPED)) {
            if (openSandboxes.stop(lease, SERVER_STOPPED)) {
                store.keepOnlyFiles(address, jobs.ended(address).stream().anyMatch(Job::hasUnreadResult));
                if (sandboxLifecycle.reviews().hasUnapplied(address)) {
                    System.getLogger(Sandboxes.class.getName())
                            .log(
                                    System.Logger.Level.WARNING,
                                    "Changes to a reviewed mount have not been applied. See: bulkhead sandbox diff "
                                            + address.name());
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
                sandbox.shutDown(SERVER_STOPPED);
            }
        });
        Reaper.attempt("remove this server's scratch files", () -> {
            runtimes.close();
            return true;
        });
    }

    private boolean pauseForExit(SandboxAddress address) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.exclusiveByForce(address, "paused", SERVER_STOPPED)) {
            openSandboxes.pause(lease, "", SERVER_STOPPED);
        }
        return true;
    }
}
