package dev.bulkhead.server.gate;

import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.sandbox.store.Owner;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * What a door asks of the gate.
 *
 * @param owner who is calling. It comes from the transport's authentication, never from the message
 * @param tool the tool that the door stands for, and whose grants it has
 * @param arguments for the audit log, under the names that the tool gives them
 * @param approval empty if the door has no way to ask a person
 */
public record GateRequest(
        Owner owner,
        String tool,
        Map<String, Object> arguments,
        Optional<Approval> approval,
        Optional<TraceParent> trace,
        Consumer<String> progress) {}
