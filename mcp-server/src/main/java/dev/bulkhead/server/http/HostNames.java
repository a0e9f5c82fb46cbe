package dev.bulkhead.server.http;

import io.netty.util.NetUtil;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The names by which the server may be reached. A page that rebinds its own name to this machine has another. */
final class HostNames {
    private static final Pattern AUTHORITY = Pattern.compile("(\\[[0-9A-Fa-f:.]+]|[A-Za-z0-9._-]+)(?::[0-9]{1,5})?");

    private final Set<String> names = new HashSet<>(Set.of("localhost", "127.0.0.1", "::1"));

    HostNames(List<String> others) {
        others.forEach(name -> names.add(canonical(name)));
    }

    /**
     * The port is not compared, since a tunnel or a container may change it.
     *
     * @param localAddress the address at which the connection arrived
     */
    boolean allows(String hostHeader, String localAddress) {
        Matcher authority = AUTHORITY.matcher(hostHeader);
        if (!authority.matches()) {
            return false;
        }
        String name = canonical(authority.group(1));
        return names.contains(name) || name.equals(canonical(localAddress));
    }

    static boolean isSameOrigin(String origin, String hostHeader) {
        return origin.equalsIgnoreCase("http://" + hostHeader) || origin.equalsIgnoreCase("https://" + hostHeader);
    }

    private static String canonical(String host) {
        byte[] address = NetUtil.createByteArrayFromIpAddressString(host);
        return address == null ? host.toLowerCase(Locale.ROOT) : NetUtil.bytesToIpAddress(address);
    }
}
