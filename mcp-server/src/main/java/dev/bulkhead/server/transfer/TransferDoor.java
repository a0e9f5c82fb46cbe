package dev.bulkhead.server.transfer;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.server.gate.CallOutcome;
import dev.bulkhead.server.gate.Door;
import dev.bulkhead.server.gate.Gate;
import dev.bulkhead.server.gate.GateRequest;
import dev.bulkhead.server.gate.GatedCall;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** One transfer, as the gate sees it. The bytes that it carries are recorded and metered. */
final class TransferDoor<T> implements Door<T> {
    /** No transfer of a file holds its sandbox for longer. */
    private static final Duration LONGEST = Duration.ofHours(1);

    interface Work<T> {
        T run(TransferDoor<T> door, CallContext context, Redaction redaction) throws IOException, InterruptedException;
    }

    final AtomicLong sent = new AtomicLong();
    final AtomicLong received = new AtomicLong();

    /** The guest's answer to a request of a preview. */
    int status;

    private final long started = System.nanoTime();
    private final Bearer bearer;
    private final Map<String, Object> facts;
    private final Work<T> work;

    private TransferDoor(Bearer bearer, Map<String, Object> facts, Work<T> work) {
        this.bearer = bearer;
        this.facts = new HashMap<>(facts);
        this.facts.put("via", bearer.via());
        this.work = work;
    }

    static <T> T pass(
            Gate gate, Sandboxes sandboxes, Bearer bearer, ToolName tool, Map<String, Object> facts, Work<T> work)
            throws InterruptedException {
        TransferDoor<T> door = new TransferDoor<>(bearer, facts, work);
        try {
            return gate.pass(
                    new GateRequest(
                            bearer.sandbox().owner(),
                            tool.id(),
                            Map.of(),
                            bearer.approval(),
                            Optional.empty(),
                            step -> {}),
                    door);
        } finally {
            if (door.sent.get() + door.received.get() > 0) {
                sandboxes.meter(bearer.sandbox(), door.sent.get(), door.received.get());
            }
        }
    }

    void requireTimeLeft() {
        if (System.nanoTime() - started > LONGEST.toNanos()) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED, "The transfer was stopped after an hour. Move the file in parts.");
        }
    }

    @Override
    public Optional<SandboxAddress> sandbox(GatedCall call) {
        return Optional.of(bearer.sandbox());
    }

    @Override
    public Map<String, Object> facts() {
        return facts;
    }

    @Override
    public T run(GatedCall call) throws IOException, InterruptedException {
        return work.run(
                this, new CallContext(bearer.sandbox(), call.id(), bearer.token(), call.progress()), call.redaction());
    }

    @Override
    public CallOutcome outcome(T result) {
        Map<String, Object> fields = new HashMap<>(Map.of("sent_bytes", sent.get(), "received_bytes", received.get()));
        if (status != 0) {
            fields.put("status", status);
        }
        return new CallOutcome(false, fields, "");
    }
}
