package dev.bulkhead.policy.egress;

import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.ToolKind;
import dev.bulkhead.policy.values.ToolName;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What one tool may reach. A connection has to pass {@link #decideConnection}, then {@link
 * #decideAddress} for the address to be dialled, then {@link #decideRequest} for each request if
 * {@link #hasRequestRules} says so. Deny wins at every step.
 *
 * @param maxConnections open at once, in one VM
 * @param maxUpload in all, over the life of one VM
 * @param maxDownload in all, over the life of one VM
 */
public record EgressPolicy(
        ToolName tool,
        ToolKind kind,
        List<EgressRule> allow,
        List<EgressRule> deny,
        int maxConnections,
        Optional<ByteSize> maxUpload,
        Optional<ByteSize> maxDownload) {
    public static final int DEFAULT_CONNECTIONS = 128;

    public EgressPolicy {
        allow = List.copyOf(allow);
        deny = List.copyOf(deny);
    }

    public static EgressPolicy none(ToolName tool, ToolKind kind) {
        return new EgressPolicy(
                tool, kind, List.of(), List.of(), DEFAULT_CONNECTIONS, Optional.empty(), Optional.empty());
    }

    /** The full name of one of this tool's egress keys, for messages. */
    public String key(String name) {
        return kind.section() + "." + tool.id() + ".egress." + name;
    }

    /** Whether a name gets an address: some port of it has to be reachable. */
    public Decision decideLookup(Host.Name name) {
        if (name.value().endsWith(HostPattern.INTERNAL_SUFFIX)) {
            return Decision.deny("names under " + HostPattern.INTERNAL_SUFFIX + " are Bulkhead's own");
        }
        for (EgressRule rule : deny) {
            if (!rule.perRequest()
                    && rule.host().ports().equals(HostPattern.Ports.ALL)
                    && rule.host().matchesHost(name)) {
                return deniedBy(rule);
            }
        }
        return allow.stream()
                .filter(rule -> rule.host().matchesHost(name))
                .findFirst()
                .map(this::allowedBy)
                .orElseGet(() -> unlisted("\"" + name + "\" (ports 80 and 443) or \"" + name + ":PORT\""));
    }

    public Decision decideConnection(Endpoint endpoint) {
        if (endpoint.host() instanceof Host.Name name && name.value().endsWith(HostPattern.INTERNAL_SUFFIX)) {
            return decideLookup(name);
        }
        return denial(endpoint)
                .or(() -> allowing(endpoint).findFirst().map(this::allowedBy))
                .orElseGet(() -> unlisted("\"" + endpoint + "\""));
    }

    /** The refusal of a deny rule that covers every connection to the endpoint. */
    public Optional<Decision> denial(Endpoint endpoint) {
        return denying(endpoint).filter(rule -> !rule.perRequest()).findFirst().map(this::deniedBy);
    }

    /** Whether {@code address}, which the endpoint's host is or resolved to, may be dialled. */
    public Decision decideAddress(Endpoint endpoint, InetAddress address, Network network) {
        Host.Address dialled = new Host.Address(address);
        Endpoint target = new Endpoint(dialled, endpoint.port());
        Optional<Decision> denial = denial(target);
        if (denial.isPresent()) {
            return denial.get();
        }
        Optional<SpecialRange> special = SpecialRange.of(address);
        if (special.isEmpty()) {
            return Decision.allow(dialled + " is a public address");
        }
        if (network.pinned(endpoint.host()).contains(dialled.value())) {
            return Decision.allow("network.hosts maps " + endpoint.host() + " to " + dialled);
        }
        // A wide block such as 0.0.0.0/0 does not name the special ranges that it happens to hold.
        return allowing(target)
                .filter(rule -> rule.host().hosts() instanceof HostPattern.Addresses block
                        && (block.range().single()
                                || block.range().within(special.get().range()))
                        && (!rule.perRequest() || endpoint.equals(target)))
                .findFirst()
                .map(this::allowedBy)
                .orElseGet(
                        () -> Decision.deny(dialled + " is a " + special.get().kind() + " address. To allow it, "
                                + (endpoint.host() instanceof Host.Name
                                        ? "map " + endpoint.host() + " to it in network.hosts, or "
                                        : "")
                                + "add \"" + target + "\" to " + key("allow")));
    }

    /** Whether the host has to see each HTTP request, and so refuse every other protocol. */
    public boolean hasRequestRules(Endpoint endpoint) {
        return denying(endpoint).anyMatch(EgressRule::perRequest)
                || allowing(endpoint).allMatch(EgressRule::perRequest);
    }

    /** Decides one HTTP request. {@code target} is its path as sent, with or without the query. */
    public Decision decideRequest(Endpoint endpoint, String method, String target) {
        Decision connection = decideConnection(endpoint);
        if (!connection.allowed()) {
            return connection;
        }
        Optional<RequestPath> path = RequestPath.parse(target);
        Decision decision = denying(endpoint)
                .filter(rule -> rule.denies(method, path))
                .findFirst()
                .map(this::deniedBy)
                .or(() -> allowing(endpoint)
                        .filter(rule -> rule.allows(method, path))
                        .findFirst()
                        .map(this::allowedBy))
                .orElseGet(() -> Decision.deny(key("allow") + " has only "
                        + allowing(endpoint).map(EgressRule::toString).collect(Collectors.joining(", "))
                        + ". To allow it, add the method and path to that list"));
        if (!decision.allowed() && path.isEmpty()) {
            return Decision.deny(
                    "the path has '..' or another form that servers read in different ways, and " + decision.reason());
        }
        return decision;
    }

    private Stream<EgressRule> allowing(Endpoint endpoint) {
        return allow.stream().filter(rule -> rule.host().matches(endpoint));
    }

    private Stream<EgressRule> denying(Endpoint endpoint) {
        Endpoint reached = endpoint.host() instanceof Host.Address address
                ? new Endpoint(new Host.Address(SpecialRange.reached(address.value())), endpoint.port())
                : endpoint;
        return deny.stream()
                .filter(rule -> rule.host().matches(endpoint) || rule.host().matches(reached));
    }

    private Decision allowedBy(EgressRule rule) {
        return Decision.allow(key("allow") + " has " + rule);
    }

    private Decision deniedBy(EgressRule rule) {
        return Decision.deny(key("deny") + " has " + rule + ". Only removing that rule would allow it");
    }

    public boolean canHaveRules() {
        return kind != ToolKind.BUILT_IN || tool.equals(ToolName.EXECUTE);
    }

    private Decision unlisted(String entry) {
        if (!canHaveRules()) {
            return Decision.deny(
                    tool.equals(ToolName.INSTALL_PACKAGE)
                            ? "install_package reaches only the package cache, and no rule can widen that"
                            : tool.id() + " has no network, and no rule can give it one");
        }
        return Decision.deny((allow.isEmpty() ? tool.id() + " has no network" : "no allow rule covers it")
                + ". To allow it, the operator adds " + entry + " to " + key("allow"));
    }
}
