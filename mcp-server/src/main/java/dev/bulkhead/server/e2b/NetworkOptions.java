package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.NetworkLimit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A sandbox's network options as its program gave them. They can only take away from the policy. */
record NetworkOptions(boolean internet, List<String> allowOut, List<String> denyOut) {
    private static final String ALL_TRAFFIC = "0.0.0.0/0";
    private static final int MAX_RULES = 256;
    private static final Map<String, String> NOT_SERVED = Map.of(
            "egressProxy", "The operator sets network.proxy in the policy.",
            "dnsServers", "Names are resolved on the host, and by network.hosts in the policy.",
            "rules", "The policy's secrets are added to requests on the host.",
            "maskRequestHost", "A sandbox's server is always called as localhost.",
            "httpsPorts", "Have the sandbox's server speak plain HTTP.");

    static NetworkOptions of(JsonFields network, Optional<Boolean> internet) {
        NOT_SERVED.forEach((name, instead) -> {
            if (network.has(name)) {
                throw E2bRefusal.invalid("Bulkhead does not serve the network option " + name + ". " + instead);
            }
        });
        NetworkOptions options =
                new NetworkOptions(internet.orElse(true), network.texts("allowOut"), network.texts("denyOut"));
        if (options.allowOut.size() + options.denyOut.size() > MAX_RULES) {
            throw E2bRefusal.invalid("allowOut and denyOut hold " + MAX_RULES + " entries at most.");
        }
        NetworkLimit unused = options.limit();
        return options;
    }

    NetworkLimit limit() {
        return new NetworkLimit(!internet || denyOut.contains(ALL_TRAFFIC), patterns(denyOut), patterns(allowOut));
    }

    private static List<HostPattern> patterns(List<String> entries) {
        return entries.stream()
                .flatMap(entry -> entry.equals(ALL_TRAFFIC) ? Stream.of(entry, "*") : Stream.of(entry))
                .map(NetworkOptions::pattern)
                .toList();
    }

    private static HostPattern pattern(String entry) {
        try {
            HostPattern pattern = HostPattern.parseAllPorts(entry);
            if (!pattern.ports().equals(HostPattern.Ports.ALL)) {
                throw new IllegalArgumentException("'" + entry + "' has a port. Name the host alone");
            }
            return pattern;
        } catch (IllegalArgumentException e) {
            throw E2bRefusal.invalid(
                    "An entry of allowOut or denyOut is no host, address or block: " + e.getMessage() + ".");
        }
    }
}
