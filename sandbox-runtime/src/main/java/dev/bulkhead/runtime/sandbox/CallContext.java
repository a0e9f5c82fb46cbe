package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import java.util.function.Consumer;

/**
 * One call's business with a sandbox.
 *
 * @param call its id in the audit log. Empty for what the server does by itself
 * @param token the id of the stored token that it came with, or empty
 */
public record CallContext(SandboxAddress address, String call, String token, Consumer<String> progress) {
    public CallContext(SandboxAddress address, String call, Consumer<String> progress) {
        this(address, call, "", progress);
    }

    static CallContext quiet(SandboxAddress address, String call) {
        return new CallContext(address, call, step -> {});
    }

    public CallContext reportingTo(Consumer<String> other) {
        return new CallContext(address, call, token, other);
    }

    public String tenant() {
        return address.owner().tenant();
    }

    public AuditScope scope() {
        return address.scope().inCall(call);
    }
}
