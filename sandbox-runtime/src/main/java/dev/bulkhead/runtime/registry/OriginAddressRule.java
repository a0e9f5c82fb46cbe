package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.Network;
import java.net.InetAddress;
import java.net.URI;
import java.util.List;

/** The private-address rule, for an origin that a registry links or redirects to. */
final class OriginAddressRule {
    private OriginAddressRule() {}

    /**
     * Whether the cache may dial {@code address} for {@code link}.
     *
     * <p>A company's mirror often answers for a public registry's name and for its file host at one private address,
     * and TLS proves that the server there holds the other name. No other registry gets this: its address may be
     * shared with inner services, and its publishers may choose its links.
     */
    static boolean allows(
            Network network, URI link, InetAddress address, Registry registry, List<InetAddress> ofRegistry) {
        return Network.isPublic(address)
                || network.pinned(Host.parse(link.getHost())).contains(address)
                || (registry.isStock()
                        && Registry.isSecure(link)
                        && Registry.isSecure(registry.base())
                        && Registry.port(link) == Registry.port(registry.base())
                        && ofRegistry.contains(address));
    }
}
