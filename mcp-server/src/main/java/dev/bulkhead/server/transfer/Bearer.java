package dev.bulkhead.server.transfer;

import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.gate.Approval;
import java.util.Optional;

/**
 * Who comes through a door that is no tool.
 *
 * @param token the id of the stored token that they came with, or empty
 * @param approval empty if nobody could be asked
 * @param via names the door in the audit log
 */
public record Bearer(SandboxAddress sandbox, String token, Optional<Approval> approval, String via) {
    public Bearer(SandboxAddress sandbox, String token, String via) {
        this(sandbox, token, Optional.empty(), via);
    }
}
