package dev.bulkhead.policy.egress;

import java.net.Inet6Address;
import java.util.Locale;
import java.util.stream.IntStream;

/** Hosts and ports, as an egress rule or a secret names them. */
public record HostPattern(Hosts hosts, Ports ports) {
    /** Names under this suffix belong to services on the host, such as the package cache. */
    public static final String INTERNAL_SUFFIX = ".bulkhead.internal";

    /** The host part of a pattern. */
    public sealed interface Hosts {}

    public record OneName(Host.Name name) implements Hosts {}

    /** Every name under {@code parent}, at any depth, and not the parent itself. */
    public record Subdomains(Host.Name parent) implements Hosts {}

    /** Every name, and no bare address. */
    public record AnyName() implements Hosts {}

    public record Addresses(AddressRange range) implements Hosts {}

    /** An inclusive range of ports, or {@link #WEB}. */
    public record Ports(int low, int high) {
        /** Ports 80 and 443. */
        public static final Ports WEB = new Ports(0, 0);

        public static final Ports ALL = new Ports(1, 65_535);

        boolean contains(int port) {
            return equals(WEB) ? port == 80 || port == 443 : port >= low && port <= high;
        }

        private static Ports parse(String text) {
            if (text.equals("*")) {
                return ALL;
            }
            String[] ends = text.split("-", 2);
            Ports ports = new Ports(Endpoint.parsePort(ends[0]), Endpoint.parsePort(ends[ends.length - 1]));
            if (ports.low > ports.high) {
                throw new IllegalArgumentException("the port range '" + text + "' must start with the lower port");
            }
            return ports;
        }
    }

    /** A pattern that grants: with no port it covers 80 and 443, or the port of its URL scheme. */
    public static HostPattern parse(String text) {
        String lower = text.toLowerCase(Locale.ROOT);
        if (lower.startsWith("https://")) {
            return parse(text, new Ports(443, 443));
        }
        return parse(text, lower.startsWith("http://") ? new Ports(80, 80) : Ports.WEB);
    }

    /** A pattern that takes away: with no port it covers all of them. */
    public static HostPattern parseAllPorts(String text) {
        return parse(text, Ports.ALL);
    }

    private static HostPattern parse(String text, Ports otherwise) {
        if (text.contains("@")) {
            throw new IllegalArgumentException("a host takes no user or password. Define a secret for those");
        }
        String bare = text.strip().replaceFirst("(?i)^https?://", "").replaceFirst("/$", "");
        if (bare.contains("://")) {
            throw new IllegalArgumentException("'" + text + "': write host:port, with no scheme");
        }
        int colon = Endpoint.portColon(bare);
        String host = colon < 0 ? bare : bare.substring(0, colon);
        String port = colon < 0 ? "" : bare.substring(colon + 1);
        if (port.contains("/") || (host.contains("/") && !host.matches("\\[?[0-9a-fA-F:.]+/[0-9]+]?"))) {
            throw new IllegalArgumentException("'" + text + "' has a path. Name the host alone, or write an egress rule"
                    + " as {host: HOST, paths: [\"/PATH/**\"]}");
        }
        return new HostPattern(parseHosts(host), colon < 0 ? otherwise : Ports.parse(port));
    }

    private static Hosts parseHosts(String text) {
        if (text.equals("*")) {
            return new AnyName();
        }
        if (text.contains("/")) {
            return new Addresses(AddressRange.parse(text.replaceAll("^\\[|]$", "")));
        }
        boolean wildcard = text.startsWith("*.");
        String rest = wildcard ? text.substring(2) : text;
        if (rest.contains("*") || rest.startsWith(".")) {
            throw new IllegalArgumentException("'" + text + "': a wildcard is a whole first label, as in *.example.org."
                    + " For addresses, write a block such as 10.1.0.0/16");
        }
        if (Host.parse(rest) instanceof Host.Name name) {
            return wildcard ? new Subdomains(name) : new OneName(name);
        }
        return new Addresses(AddressRange.parse(text));
    }

    public boolean matches(Endpoint endpoint) {
        return ports.contains(endpoint.port()) && matchesHost(endpoint.host());
    }

    public boolean matchesHost(Host host) {
        if (host instanceof Host.Address address) {
            return hosts instanceof Addresses addresses && addresses.range().contains(address.value());
        }
        if (hosts instanceof Subdomains subdomains) {
            return host.toString().endsWith("." + subdomains.parent());
        }
        return hosts instanceof AnyName
                || (hosts instanceof OneName one && one.name().equals(host));
    }

    /** Whether some endpoint matches both patterns. */
    public boolean overlaps(HostPattern other) {
        // Two of these sets meet only where one holds a first member of the other.
        return (matchesHost(other.sample()) || other.matchesHost(sample()))
                && IntStream.of(80, 443, ports.low(), other.ports.low())
                        .anyMatch(port -> ports.contains(port) && other.ports.contains(port));
    }

    private Host sample() {
        if (hosts instanceof Addresses addresses) {
            return new Host.Address(addresses.range().first());
        }
        return hosts instanceof OneName one
                ? one.name()
                : new Host.Name(hostText().replace('*', 'a'));
    }

    private String hostText() {
        if (hosts instanceof Addresses addresses) {
            AddressRange range = addresses.range();
            return range.first() instanceof Inet6Address ? "[" + range + "]" : range.toString();
        }
        if (hosts instanceof Subdomains subdomains) {
            return "*." + subdomains.parent();
        }
        return hosts instanceof OneName one ? one.name().value() : "*";
    }

    /** Read back by {@link #parse}. */
    @Override
    public String toString() {
        return hostText() + portText();
    }

    /** With its colon. Empty for the default ports. */
    public String portText() {
        if (ports.equals(Ports.WEB)) {
            return "";
        }
        if (ports.equals(Ports.ALL)) {
            return ":*";
        }
        return ":" + ports.low() + (ports.high() == ports.low() ? "" : "-" + ports.high());
    }
}
