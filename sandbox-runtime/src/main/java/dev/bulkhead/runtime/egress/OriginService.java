package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.runtime.net.GuestConnection;
import java.net.URI;
import java.util.Optional;
import java.util.function.Consumer;

/** A service of the host that also answers under other servers' names. Nothing of the guest's is relayed to those. */
public interface OriginService extends Consumer<GuestConnection> {
    boolean answersFor(Host.Name name);

    /** The scheme, host and port that it serves there, if any. */
    Optional<URI> originAt(Endpoint endpoint);

    /** Whether it answers there even if an allow rule covers the real server. */
    default boolean keeps(Endpoint endpoint) {
        return false;
    }

    /** Serves plain HTTP to its end. For an https origin, the host has ended TLS already. */
    void accept(URI origin, GuestConnection connection);
}
