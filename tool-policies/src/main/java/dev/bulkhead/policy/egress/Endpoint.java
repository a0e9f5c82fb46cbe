package dev.bulkhead.policy.egress;

/** A host and a TCP port. */
public record Endpoint(Host host, int port) {
    public Endpoint {
        if (port < 0 || port > 65_535) {
            throw new IllegalArgumentException(port + " is not a port");
        }
    }

    /** Reads {@code host}, {@code host:port} or {@code [v6]:port}. */
    public static Endpoint parse(String text, int defaultPort) {
        int colon = portColon(text);
        return colon < 0
                ? new Endpoint(Host.parse(text), defaultPort)
                : new Endpoint(Host.parse(text.substring(0, colon)), parsePort(text.substring(colon + 1)));
    }

    /** Where the port's colon is, or -1. An IPv6 address needs brackets to have a port. */
    static int portColon(String text) {
        int colon = text.lastIndexOf(':');
        boolean bracketed = text.startsWith("[") && colon > text.indexOf(']');
        return bracketed || colon == text.indexOf(':') ? colon : -1;
    }

    static int parsePort(String text) {
        if (!text.matches("[1-9][0-9]{0,4}") || Integer.parseInt(text) > 65_535) {
            throw new IllegalArgumentException("'" + text + "' is not a port from 1 to 65535");
        }
        return Integer.parseInt(text);
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}
