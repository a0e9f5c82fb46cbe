package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.values.Decision;
import java.io.IOException;

/** Ends a connection or a request for a reason that the model should be told. */
final class EgressRefusal extends IOException {
    private static final long serialVersionUID = 1L;

    private final boolean byPolicy;

    private EgressRefusal(boolean byPolicy, String reason) {
        super(reason);
        this.byPolicy = byPolicy;
    }

    static EgressRefusal blocked(String reason) {
        return new EgressRefusal(true, reason);
    }

    /** The policy allows it, but it could not be done. */
    static EgressRefusal failed(String reason) {
        return new EgressRefusal(false, reason);
    }

    static void unless(Decision decision) throws EgressRefusal {
        if (!decision.allowed()) {
            throw blocked(decision.reason());
        }
    }

    /** Shortens text that a guest chose. */
    static String quote(String text) {
        return "'" + (text.length() > 100 ? text.substring(0, 100) + "..." : text) + "'";
    }

    boolean byPolicy() {
        return byPolicy;
    }

    String sentence(Endpoint endpoint) {
        String reason = String.valueOf(getMessage());
        return (byPolicy ? "Blocked " : "Could not reach ") + endpoint + ": " + reason
                + (reason.endsWith(".") ? "" : ".");
    }
}
