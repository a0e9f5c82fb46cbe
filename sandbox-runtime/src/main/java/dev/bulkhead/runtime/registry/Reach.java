package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.Host;
import dev.bulkhead.policy.Network;
import java.net.InetAddress;
import java.net.URI;
import java.util.List;

/** The private-address rule, for an origin that a registry links or redirects to. */
final class Reach {
    private Reach() {}

    /**
     * Whether the cache may dial {@code address} for {@code link}.
     *
     * <p>A company's mirror often answers for a registry's name and for its file host at one private address. That
     * address and port are already the operator's choice, and TLS proves that the server there holds the other name.
     */
    static boolean allows(Network network, URI link, InetAddress address, URI registry, List<InetAddress> ofRegistry) {
        return Network.isPublic(address)
                || network.pinned(Host.parse(link.getHost())).contains(address)
                || (Registry.isSecure(link)
                        && Registry.isSecure(registry)
                        && Registry.port(link) == Registry.port(registry)
                        && ofRegistry.contains(address));
    }
}
