package dev.bulkhead.server.transfer;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.server.gate.Gate;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** One request to a port of a sandbox, with the grants of execute. It wakes a paused sandbox. */
public final class PortDoor {
    /** The connection of one request. */
    public record Connection(GuestConnection guest, Optional<Redactor> mask, AtomicLong sent, AtomicLong received) {}

    /** Passes one request on, counts its bytes, and returns the status of the answer. */
    public interface Relay {
        int run(Connection connection) throws IOException, InterruptedException;
    }

    private final Gate gate;
    private final Sandboxes sandboxes;

    public PortDoor(Gate gate, Sandboxes sandboxes) {
        this.gate = gate;
        this.sandboxes = sandboxes;
    }

    static void requireListed(Policy policy, int port) {
        List<Integer> listed = policy.tool(ToolName.EXECUTE).ports();
        if (!listed.contains(port)) {
            throw new Fault(
                    Fault.Code.DENIED,
                    "The policy does not open port " + port + " (tools.execute.ports). "
                            + (listed.isEmpty()
                                    ? "It opens none."
                                    : "Have the server listen on one of " + listed + "."));
        }
    }

    /** {@code path} is for the audit log, and has no query. */
    public void request(Bearer bearer, int port, String method, String path, Relay relay) throws InterruptedException {
        Map<String, Object> facts = Map.of("kind", "request", "port", port, "method", method, "path", path);
        TransferDoor.pass(gate, sandboxes, bearer, ToolName.EXECUTE, facts, (door, context, redaction) -> {
            Policy policy = sandboxes.policy(context.tenant());
            requireListed(policy, port);
            // Only the values that the guest has. It could guess any other from what a stream holds back.
            List<Secret> held = policy.tool(ToolName.EXECUTE).secrets().stream()
                    .filter(secret -> secret.inject() != Secret.Injection.PLACEHOLDER)
                    .toList();
            try (GuestConnection guest =
                    sandboxes.lifecycle().during(context.call()).dial(bearer.sandbox(), port)) {
                try {
                    door.status = relay.run(new Connection(guest, redaction.mask(held), door.sent, door.received));
                } catch (IOException e) {
                    throw new Fault(
                            Fault.Code.STOPPED,
                            "The server on port " + port + " gave no whole HTTP answer, or the browser left.",
                            e);
                }
            }
            return true;
        });
    }
}
