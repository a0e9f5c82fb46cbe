package dev.bulkhead.policy.egress;

import dev.bulkhead.policy.values.Decision;
import java.util.List;
import java.util.Optional;

/**
 * What a sandbox's owner has taken away from the policy's network. It grants nothing: a connection must pass both.
 *
 * @param closed whether every host is denied
 * @param except hosts that neither {@code closed} nor {@code deny} covers
 */
public record NetworkLimit(boolean closed, List<HostPattern> deny, List<HostPattern> except) {
    public static final NetworkLimit NONE = new NetworkLimit(false, List.of(), List.of());

    public NetworkLimit {
        deny = List.copyOf(deny);
        except = List.copyOf(except);
    }

    /** Why the host may not be looked up or reached, if it may not. */
    public Optional<Decision> denial(Host host) {
        return denial(host, host);
    }

    /** The same, for an address that the host has resolved to. */
    public Optional<Decision> denial(Host host, Host resolved) {
        if (covers(except, host) || covers(except, resolved)) {
            return Optional.empty();
        }
        Host reached = resolved instanceof Host.Address address
                ? new Host.Address(SpecialRange.reached(address.value()))
                : resolved;
        return closed || covers(deny, host) || covers(deny, resolved) || covers(deny, reached)
                ? Optional.of(
                        Decision.deny(
                                "this sandbox's own network options deny it. The program that made the sandbox can change them"))
                : Optional.empty();
    }

    private static boolean covers(List<HostPattern> patterns, Host host) {
        return patterns.stream().anyMatch(pattern -> pattern.matchesHost(host));
    }
}
