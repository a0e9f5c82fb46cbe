package dev.bulkhead.server.gate;

import dev.bulkhead.policy.Operations;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;

/**
 * What every call passes, whatever its door: the tenant's call rate, the audit log, the policy, the person's approval,
 * and redaction. Metrics count calls from the records that it writes. A server has one, so all doors share one rate.
 */
public final class Gate implements AutoCloseable {
    private final Sandboxes sandboxes;
    private final CallRates rates = new CallRates(System::nanoTime);
    private final OverRateRecords overRate;
    private final Map<String, Owner> running = new ConcurrentHashMap<>();

    public Gate(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
        overRate = new OverRateRecords(event -> sandboxes.audit().record(event));
    }

    /**
     * Runs one call under the policy that binds its tenant now.
     *
     * @throws Fault if the call is refused or fails. Its message holds no secret and no folder of the host
     */
    public <R> R pass(GateRequest request, Door<R> door) throws InterruptedException {
        return pass(sandboxes.runtime(request.owner().tenant()), request, door);
    }

    /** For a door that was made from a policy, and must be judged by that one even if another has just been loaded. */
    public <R> R pass(PolicyRuntime runtime, GateRequest request, Door<R> door) throws InterruptedException {
        Owner owner = request.owner();
        Redaction redaction = runtime.redaction();
        GatedCall call = new GatedCall(
                "call-" + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong()),
                step -> request.progress().accept(redaction.apply(step)),
                redaction);
        AuditScope scope = AuditScope.of(owner.tenant(), owner.user())
                .withTool(request.tool())
                .inCall(call.id());
        Operations operations = sandboxes.policy().operations();

        Optional<Fault> tooMany = rates.refusal(
                owner.tenant(), operations.quotasOf(owner.tenant()).callsPerMinute());
        if (tooMany.isPresent()) {
            overRate.record(owner, scope.inSandbox(sandboxOf(door, call)), request.trace());
            throw forCaller(tooMany.get(), redaction);
        }

        CallAudit audit = new CallAudit(
                sandboxes.audit(),
                runtime.trail(),
                redaction,
                operations.audit(),
                scope.inSandbox(sandboxOf(door, call)),
                request.trace(),
                runtime.policy().isEditFile(request.tool()));
        running.put(call.id(), owner);
        try {
            return admit(runtime, request, door, call, audit);
        } finally {
            running.remove(call.id());
        }
    }

    /** The ids of the calls that have not had their last record yet. */
    public List<String> running(Predicate<Owner> whose) {
        return running.entrySet().stream()
                .filter(call -> whose.test(call.getValue()))
                .map(Map.Entry::getKey)
                .toList();
    }

    private <R> R admit(PolicyRuntime runtime, GateRequest request, Door<R> door, GatedCall call, CallAudit audit)
            throws InterruptedException {
        Redaction redaction = call.redaction();
        try {
            audit.start(request.arguments(), door.facts(), request.approval().orElse(Approval.NOT_ASKED));
        } catch (Fault unwritable) {
            throw forCaller(unwritable, redaction);
        }
        try {
            authorize(runtime.policy(), request);
            door.recordInputTo(audit::typed);
            R result = door.run(call);
            audit.end(door.outcome(result));
            return result;
        } catch (Fault fault) {
            throw failed(audit, fault, redaction);
        } catch (IOException e) {
            throw failed(audit, Fault.storage(e), redaction);
        } catch (InterruptedException | RuntimeException | Error e) {
            audit.abandon(e instanceof InterruptedException);
            throw e;
        }
    }

    private static void authorize(Policy policy, GateRequest request) {
        String tool = request.tool();
        if (!EnabledTools.has(policy, tool)) {
            throw new Fault(
                    Fault.Code.DENIED, "Nothing was done: this needs " + tool + ", which the policy does not offer.");
        }
        if (policy.needsApproval(tool)) {
            ApprovalPrompts.requireApproval(
                    tool, request.approval().orElseThrow(() -> ApprovalPrompts.cannotAsk(tool)));
        }
    }

    private Fault failed(CallAudit audit, Fault fault, Redaction redaction) {
        Fault shown = forCaller(fault, redaction);
        audit.end(CallOutcome.of(shown));
        return shown;
    }

    /** It has no cause, whose message nobody has cleared. */
    private Fault forCaller(Fault fault, Redaction redaction) {
        return new Fault(fault.code(), redaction.apply(sandboxes.locations().hiddenIn(fault.getMessage())));
    }

    private static String sandboxOf(Door<?> door, GatedCall call) {
        try {
            return door.sandbox(call).map(address -> address.name().text()).orElse("");
        } catch (IOException | Fault e) {
            // The call is about to fail for the same reason.
            return "";
        }
    }

    @Override
    public void close() {
        overRate.close();
    }
}
