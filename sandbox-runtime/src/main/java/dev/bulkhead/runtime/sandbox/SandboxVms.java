package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.session.PolicyRuntime;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** One sandbox's VMs. Each tool's is started on first use, and again after it has ended. */
final class SandboxVms {
    private final PolicyRuntime runtime;
    private final Sandbox sandbox;
    private final Map<ToolName, ReentrantLock> starting = new ConcurrentHashMap<>();
    private final Map<ToolName, ToolSession> lasting = new ConcurrentHashMap<>();
    private final Set<ToolSession> all = ConcurrentHashMap.newKeySet();
    private @Nullable ExecutionState bench;

    SandboxVms(PolicyRuntime runtime, Sandbox sandbox) {
        this.runtime = runtime;
        this.sandbox = sandbox;
    }

    /** Give it back with {@link #release}. */
    ToolSession obtain(ToolName tool, CallContext context) throws IOException, InterruptedException {
        if (!runtime.policy().tool(tool).enabled()) {
            throw new Fault(Fault.Code.DENIED, "The policy has just switched " + tool + " off. Nothing was done.");
        }
        if (runtime.policy().tool(tool).ephemeral()) {
            return track(ToolSession.start(runtime, sandbox.plan(tool, context), context.progress()));
        }
        ToolSession session = lasting.get(tool);
        if (session != null && session.ending().isEmpty()) {
            return session;
        }
        // Every caller waits for the template by itself, so that each hears of the progress.
        ToolSession.Plan plan = sandbox.plan(tool, context);
        ReentrantLock lock = starting.computeIfAbsent(tool, unused -> new ReentrantLock());
        lock.lockInterruptibly();
        try {
            session = lasting.get(tool);
            if (session != null && session.ending().isEmpty()) {
                return session;
            }
            if (session != null) {
                session.close();
                sandbox.note("The " + tool.id() + " VM had ended ("
                        + session.ending().orElse("") + "), so a new one was started. "
                        + (tool.equals(ToolName.EXECUTE) ? "Processes and variables were lost. " : "")
                        + "Shared files and packages are intact.");
            }
            return adopt(ToolSession.start(runtime, plan, context.progress()));
        } finally {
            lock.unlock();
        }
    }

    void release(ToolSession session) {
        if (session.tool().ephemeral()) {
            session.close();
        }
    }

    private ToolSession adopt(ToolSession session) {
        lasting.put(session.tool().name(), track(session));
        if (session.tool().name().equals(ToolName.EXECUTE)) {
            sandbox.setLive(true);
        }
        return session;
    }

    /** Takes in a resumed VM. */
    synchronized void adopt(ExecutionState resumed) {
        adopt(resumed.session());
        bench = resumed;
    }

    /** Lists a VM in the sandbox's status, and ends it with the sandbox at the latest. */
    ToolSession track(ToolSession session) {
        all.removeIf(old -> old.ending().isPresent());
        all.add(session);
        return session;
    }

    synchronized ExecutionState benchOf(ToolSession session) {
        if (bench != null && bench.session().equals(session)) {
            return bench;
        }
        ExecutionState fresh = new ExecutionState(session, sandbox.outputs, runtime.redactor());
        if (!session.tool().ephemeral()) {
            bench = fresh;
        }
        return fresh;
    }

    /** The lasting execute VM's, if that runs. */
    synchronized Optional<ExecutionState> bench() {
        return Optional.ofNullable(bench)
                .filter(found -> found.session().ending().isEmpty());
    }

    /** Why the lasting execute VM has ended, if it has. */
    Optional<String> lostExecuteVm() {
        return Optional.ofNullable(lasting.get(ToolName.EXECUTE)).flatMap(ToolSession::ending);
    }

    List<SandboxStatus.Vm> describe() {
        return all.stream()
                .filter(session -> session.ending().isEmpty())
                .map(session -> new SandboxStatus.Vm(
                        session.tool().name(),
                        session.vm().pid(),
                        session.tool().backend(),
                        session.vm().accelerator(),
                        session.vm().unenforced()))
                .sorted(Comparator.comparing(SandboxStatus.Vm::tool))
                .toList();
    }

    /** An idle guest that is slow to answer loses its VM, so each is asked on a thread of its own. */
    void haltIdle() {
        for (ToolSession session : lasting.values()) {
            var unused = Threads.submit(() -> {
                session.agent().haltIfIdle(session.vm());
                return true;
            });
        }
    }

    /** What the running VMs' own disks take on the host. */
    long diskBytes() {
        return all.stream().mapToLong(session -> session.vm().diskBytes()).sum();
    }

    void closeAllButExecute(String reason) {
        all.stream()
                .filter(session -> !session.equals(lasting.get(ToolName.EXECUTE)))
                .forEach(session -> session.close(reason));
    }

    /** Why a pause would cost the execute VM its memory, if it would. */
    Optional<String> whyNeverSaved() {
        return bench().flatMap(
                        found -> Hibernation.whyNeverSaved(found.session().tool()));
    }

    void close(String reason) {
        all.forEach(session -> session.close(reason));
    }
}
