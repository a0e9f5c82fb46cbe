package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.audit.Scope;
import java.util.function.Consumer;

/**
 * One call's business with a sandbox.
 *
 * @param call its id in the audit log. Empty for what the server does by itself
 */
public record Errand(Address address, String call, Consumer<String> progress) {
    static Errand quiet(Address address, String call) {
        return new Errand(address, call, step -> {});
    }

    public Errand reportingTo(Consumer<String> other) {
        return new Errand(address, call, other);
    }

    public String tenant() {
        return address.owner().tenant();
    }

    public Scope scope() {
        return address.scope().inCall(call);
    }
}
