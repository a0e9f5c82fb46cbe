package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.gate.CallOutcome;
import dev.bulkhead.server.gate.Door;
import dev.bulkhead.server.gate.Gate;
import dev.bulkhead.server.gate.GateRequest;
import dev.bulkhead.server.gate.GatedCall;
import dev.bulkhead.server.transfer.Bearer;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Takes requests through the gate, as calls of the tools that they stand for. No person can be asked here. */
final class E2bDoors {
    private static final String SANDBOX_TOOL = "sandbox";

    /** What the gate gives a request. {@code recorder} logs input that comes while it runs. */
    record Admitted(CallContext context, Redaction redaction, Consumer<String> recorder) {}

    interface Work<T> {
        T run(Admitted call) throws IOException, InterruptedException;
    }

    private final Gate gate;
    private final Sandboxes sandboxes;

    E2bDoors(Gate gate, Sandboxes sandboxes) {
        this.gate = gate;
        this.sandboxes = sandboxes;
    }

    static Owner owner(Identity identity) {
        return new Owner(identity.caller().tenant(), identity.caller().user());
    }

    static Bearer bearer(Identity identity, SandboxAddress address) {
        return new Bearer(address, identity.storedTokenId(), "e2b");
    }

    /** For what runs no code. {@code kind} says in the audit log what it is. */
    <T> T asExecute(Bearer bearer, String kind, Map<String, Object> arguments, Work<T> work)
            throws InterruptedException {
        return pass(
                bearer,
                ToolName.EXECUTE.id(),
                arguments,
                new Passage<>(bearer, true, Map.of("kind", kind), work, result -> done()));
    }

    /** For code, whose end the audit log is told of. {@code output} gives the start of what it has printed. */
    ExecutionReport run(
            Bearer bearer,
            Map<String, Object> arguments,
            Map<String, Object> facts,
            Supplier<String> output,
            Work<ExecutionReport> work)
            throws InterruptedException {
        return pass(bearer, ToolName.EXECUTE.id(), arguments, new Passage<>(bearer, true, facts, work, report -> {
            Map<String, Object> fields = new HashMap<>(Map.of("timed_out", report.timedOut()));
            report.exitCode().ifPresent(code -> fields.put("exit_code", code));
            report.job().ifPresent(job -> fields.put("job", job));
            return new CallOutcome(false, fields, output.get());
        }));
    }

    /** As that action of the sandbox tool. {@code names} are its {@code to} and {@code snapshot}. */
    <T> T asAction(Bearer bearer, SandboxAction action, Map<String, Object> names, Work<T> work)
            throws InterruptedException {
        Map<String, Object> arguments = new HashMap<>(names);
        arguments.put("action", action.id());
        boolean inSandbox = action != SandboxAction.LIST && action != SandboxAction.DELETE_SNAPSHOT;
        return pass(
                bearer,
                SANDBOX_TOOL,
                arguments,
                new Passage<>(
                        bearer,
                        inSandbox,
                        Map.of(),
                        call -> {
                            if (!policyOf(bearer).lifecycle().actions().contains(action)) {
                                throw new Fault(
                                        Fault.Code.DENIED,
                                        "The policy does not allow " + action.id() + " (tools.sandbox.actions).");
                            }
                            return work.run(call);
                        },
                        result -> done()));
    }

    /** For a request that is logged as another tool's, and needs this action too. The SDKs make links without asking. */
    void requireAction(Bearer bearer, SandboxAction action) throws InterruptedException {
        Policy policy = policyOf(bearer);
        if (!policy.lifecycle().actions().contains(action) || policy.needsApproval(SANDBOX_TOOL)) {
            asAction(bearer, action, Map.of(), call -> true);
        }
    }

    private Policy policyOf(Bearer bearer) {
        return sandboxes.policy(bearer.sandbox().owner().tenant());
    }

    private static CallOutcome done() {
        return new CallOutcome(false, Map.of(), "");
    }

    private <T> T pass(Bearer bearer, String tool, Map<String, Object> arguments, Door<T> door)
            throws InterruptedException {
        return gate.pass(
                new GateRequest(
                        bearer.sandbox().owner(), tool, arguments, Optional.empty(), Optional.empty(), step -> {}),
                door);
    }

    private static final class Passage<T> implements Door<T> {
        private final Bearer bearer;
        private final boolean inSandbox;
        private final Map<String, Object> facts;
        private final Work<T> work;
        private final Function<T, CallOutcome> outcome;
        private Consumer<String> recorder = input -> {};

        Passage(
                Bearer bearer,
                boolean inSandbox,
                Map<String, Object> facts,
                Work<T> work,
                Function<T, CallOutcome> outcome) {
            this.bearer = bearer;
            this.inSandbox = inSandbox;
            this.facts = new HashMap<>(facts);
            this.facts.put("via", bearer.via());
            this.work = work;
            this.outcome = outcome;
        }

        @Override
        public Optional<SandboxAddress> sandbox(GatedCall call) {
            return Optional.of(bearer.sandbox()).filter(unused -> inSandbox);
        }

        @Override
        public Map<String, Object> facts() {
            return facts;
        }

        @Override
        public void recordInputTo(Consumer<String> given) {
            recorder = given;
        }

        @Override
        public T run(GatedCall call) throws IOException, InterruptedException {
            return work.run(new Admitted(
                    new CallContext(bearer.sandbox(), call.id(), bearer.token(), call.progress()),
                    call.redaction(),
                    recorder));
        }

        @Override
        public CallOutcome outcome(T result) {
            return outcome.apply(result);
        }
    }
}
