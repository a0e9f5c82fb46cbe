package dev.bulkhead.policy.egress;

/** The names and addresses that a guest takes for itself. A connection to one never reaches the host. */
public final class GuestLoopback {
    /** What {@code hostname} prints in every guest. */
    public static final Host.Name HOST_NAME = new Host.Name("sandbox");

    private GuestLoopback() {}

    public static boolean has(Host host) {
        return host instanceof Host.Address address
                ? address.value().isLoopbackAddress() || address.value().isAnyLocalAddress()
                : host.equals(HOST_NAME) || host.toString().equals("localhost");
    }

    /** Whether the pattern names nothing else. A wide block such as 0.0.0.0/0 is meant for other addresses. */
    public static boolean covers(HostPattern pattern) {
        if (pattern.hosts() instanceof HostPattern.Addresses block) {
            AddressRange range = block.range();
            return range.single()
                    ? has(new Host.Address(range.first()))
                    : range.first().isLoopbackAddress() && range.prefix() >= 8;
        }
        return pattern.hosts() instanceof HostPattern.OneName one && has(one.name());
    }

    /** What happens to such a connection, and the mend. It has no full stop. */
    public static String explain(EgressPolicy egress, String ports) {
        return "in the guest that is the guest itself, so the connection stays in the VM. To reach a server on the"
                + " host, map a name to it in network.hosts, as in {app.test: 127.0.0.1}, and add \"app.test" + ports
                + "\" to " + egress.key("allow");
    }
}
