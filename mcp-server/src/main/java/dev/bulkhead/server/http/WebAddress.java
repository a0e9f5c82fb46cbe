package dev.bulkhead.server.http;

import dev.bulkhead.runtime.fault.Fault;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;
import java.util.Set;

/** URLs that an operator gives in flags. */
public final class WebAddress {
    private WebAddress() {}

    public static URI parse(String flag, String text) {
        try {
            URI url = new URI(text);
            if (("http".equals(url.getScheme()) || "https".equals(url.getScheme()))
                    && url.getHost() != null
                    && url.getUserInfo() == null
                    && url.getFragment() == null) {
                return url;
            }
        } catch (URISyntaxException e) {
            // Reported below.
        }
        throw new Fault(Fault.Code.INVALID_ARGUMENT, flag + " takes an address such as https://host.example.org.");
    }

    /** The scheme, host and port, as a browser or an OAuth client writes them. */
    public static URI origin(String flag, String text) {
        URI url = parse(flag, text);
        if (!Set.of("", "/", "/mcp").contains(url.getRawPath()) || url.getRawQuery() != null) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    flag + " takes no path: the server needs a host name or a port of its own.");
        }
        boolean usualPort =
                url.getPort() == -1 || url.getPort() == (url.getScheme().equals("https") ? 443 : 80);
        return URI.create(url.getScheme() + "://" + url.getHost().toLowerCase(Locale.ROOT)
                + (usualPort ? "" : ":" + url.getPort()));
    }

    /** Whether what is sent there is encrypted or stays on this machine. It resolves no name. */
    public static boolean isPrivateInTransit(URI url) {
        InetAddress address = NetUtil.createInetAddressFromIpAddressString(url.getHost());
        return url.getScheme().equals("https")
                || url.getHost().equalsIgnoreCase("localhost")
                || (address != null && address.isLoopbackAddress());
    }
}
