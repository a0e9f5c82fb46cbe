package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.audit.Scope;
import java.util.function.Consumer;

/**
 * One call's business with a sandbox.
 *
 * @param call its id in the audit log. Empty for what the server does by itself
 * @param token the id of the stored token that it came with, or empty
 */
public record Errand(Address address, String call, String token, Consumer<String> progress) {
    public Errand(Address address, String call, Consumer<String> progress) {
        this(address, call, "", progress);
    }

    static Errand quiet(Address address, String call) {
        return new Errand(address, call, step -> {});
    }

    public Errand reportingTo(Consumer<String> other) {
        return new Errand(address, call, token, other);
    }

    public String tenant() {
        return address.owner().tenant();
    }

    public Scope scope() {
        return address.scope().inCall(call);
    }
}
