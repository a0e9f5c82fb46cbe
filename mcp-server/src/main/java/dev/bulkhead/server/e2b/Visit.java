package dev.bulkhead.server.e2b;

import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.transfer.Bearer;
import java.util.Optional;

/**
 * Who has been let in to which sandbox.
 *
 * @param key the traffic token, if that let them in
 */
record Visit(E2bSandbox sandbox, Identity identity, Optional<String> key) {
    Bearer bearer() {
        return E2bDoors.bearer(identity, sandbox.record().address());
    }
}
