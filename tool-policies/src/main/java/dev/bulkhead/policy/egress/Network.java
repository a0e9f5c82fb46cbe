package dev.bulkhead.policy.egress;

import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * How the host reaches what tools are allowed to reach. It grants nothing by itself.
 *
 * @param hosts names with fixed addresses, which may be private
 * @param extraCa a PEM file that is trusted beside the system's store
 */
public record Network(Map<Host.Name, List<InetAddress>> hosts, Optional<Proxy> proxy, Optional<Path> extraCa) {
    /**
     * An HTTP proxy that takes CONNECT.
     *
     * @param bypass hosts that are dialled directly
     * @param credentials a secret whose value is {@code user:password}
     */
    public record Proxy(Endpoint endpoint, List<HostPattern> bypass, Optional<Secret> credentials) {}

    /** The addresses that {@code network.hosts} gives to a host, if any. */
    public List<InetAddress> pinned(Host host) {
        return host instanceof Host.Name name ? hosts.getOrDefault(name, List.of()) : List.of();
    }

    /** The proxy to use, unless the endpoint bypasses it or has a fixed address. */
    public Optional<Proxy> proxyFor(Endpoint endpoint) {
        return proxy.filter(it -> pinned(endpoint.host()).isEmpty()
                && it.bypass().stream().noneMatch(pattern -> pattern.matches(endpoint)));
    }

    /** Whether the address is on the public internet. */
    public static boolean isPublic(InetAddress address) {
        return SpecialRange.of(address).isEmpty();
    }
}
