package dev.bulkhead.server.auth;

import dev.bulkhead.runtime.fault.Fault;
import java.util.Map;

/** The host's credential for scraping. It belongs to no tenant, and opens the metrics of all and nothing else. */
public final class MetricsToken {
    public static final String VARIABLE = "BULKHEAD_METRICS_TOKEN";

    private final String value;

    private MetricsToken(String value) {
        this.value = value;
    }

    /** Without the variable, it matches nothing. */
    public static MetricsToken load(Map<String, String> environment) {
        String value = ServerToken.sendable(environment, VARIABLE);
        if (!value.isEmpty() && value.equals(environment.get(ServerToken.VARIABLE))) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    VARIABLE + " shows every tenant's metrics, so it must differ from " + ServerToken.VARIABLE + ".");
        }
        return new MetricsToken(value);
    }

    public boolean matches(String token) {
        return !value.isEmpty() && CredentialKeys.same(token, value);
    }
}
