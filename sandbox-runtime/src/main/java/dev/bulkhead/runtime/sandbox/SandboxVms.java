package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.session.ToolSessions;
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
    private final ToolSessions sessions;
    private final Sandbox sandbox;
    private final Map<ToolName, ReentrantLock> starting = new ConcurrentHashMap<>();
    private final Map<ToolName, ToolSession> lasting = new ConcurrentHashMap<>();
    private final Set<ToolSession> all = ConcurrentHashMap.newKeySet();
    private @Nullable ExecutionState executions;

    SandboxVms(ToolSessions sessions, Sandbox sandbox) {
        this.sessions = sessions;
        this.sandbox = sandbox;
    }

    /** Give it back with {@link #release}. */
    ToolSession obtain(ToolName tool, CallContext context) throws IOException, InterruptedException {
        ToolPolicy rights = sandbox.runtime.policy().tool(tool);
        if (!rights.enabled()) {
            throw new Fault(Fault.Code.DENIED, "The policy has just switched " + tool + " off. Nothing was done.");
        }
        if (rights.ephemeral()) {
            return start(sandbox.plan(tool, context), context);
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
            return adopt(sessions.start(plan, context.progress()));
        } finally {
            lock.unlock();
        }
    }

    /** A VM for one call, or for one run of a hosted server. */
    ToolSession start(ToolSession.Plan plan, CallContext context) throws IOException {
        return track(sessions.start(plan, context.progress()));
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
        executions = resumed;
    }

    /** Lists a VM in the sandbox's status, and ends it with the sandbox at the latest. */
    ToolSession track(ToolSession session) {
        all.removeIf(old -> old.ending().isPresent());
        all.add(session);
        return session;
    }

    synchronized ExecutionState executionStateOf(ToolSession session) {
        if (executions != null && executions.session().equals(session)) {
            return executions;
        }
        ExecutionState fresh = new ExecutionState(
                session, sandbox.outputs, sandbox.runtime.redaction().redactor());
        if (!session.tool().ephemeral()) {
            executions = fresh;
        }
        return fresh;
    }

    /** The lasting execute VM's, if that runs. */
    synchronized Optional<ExecutionState> executionState() {
        return Optional.ofNullable(executions)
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
            var unused = Threads.submit("vm-halt", () -> {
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
        return executionState()
                .flatMap(found -> Hibernation.whyNeverSaved(found.session().tool()));
    }

    void close(String reason) {
        all.forEach(session -> session.close(reason));
    }
}
