package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.runtime.secrets.SecretStore;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.NoRouteToHostException;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import org.apache.hc.client5.http.ConnectTimeoutException;
import org.apache.hc.client5.http.HttpRoute;
import org.apache.hc.client5.http.auth.UsernamePasswordCredentials;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.config.ConnectionConfig;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.impl.auth.BasicScheme;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.client5.http.impl.io.ManagedHttpClientConnectionFactory;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.hc.client5.http.protocol.HttpClientContext;
import org.apache.hc.client5.http.ssl.DefaultClientTlsStrategy;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.io.CloseMode;
import org.apache.hc.core5.util.TimeValue;
import org.apache.hc.core5.util.Timeout;

/** Sends one GET to an address that it has checked, or through the company's proxy. Connections are reused. */
final class RegistryConnections implements AutoCloseable {
    /** Each tenant has {@link Downloads#MOST_AT_ONCE} of them, so 256 can be at their limit before any waits. */
    private static final int MOST_CONNECTIONS = 256 * Downloads.MOST_AT_ONCE;

    private static final int MOST_ADDRESSES = 4;
    private static final String PROXY = "bulkhead.proxy";

    private final Network network;
    private final SecretStore secrets;
    private final CloseableHttpClient client;

    RegistryConnections(Network network, SecretStore secrets, SSLContext tls) {
        this.network = network;
        this.secrets = secrets;
        this.client = HttpClients.custom()
                .setConnectionManager(PoolingHttpClientConnectionManagerBuilder.create()
                        .setTlsSocketStrategy(new DefaultClientTlsStrategy(tls))
                        .setConnectionFactory(ManagedHttpClientConnectionFactory.builder()
                                .http1Config(Http1Config.custom()
                                        .setMaxLineLength(32 << 10)
                                        .setMaxHeaderCount(200)
                                        .build())
                                .build())
                        .setMaxConnTotal(MOST_CONNECTIONS)
                        .setMaxConnPerRoute(MOST_CONNECTIONS)
                        .setDefaultConnectionConfig(ConnectionConfig.custom()
                                .setConnectTimeout(Timeout.ofSeconds(10))
                                .setSocketTimeout(Timeout.ofSeconds(60))
                                .setValidateAfterInactivity(TimeValue.ofSeconds(1))
                                .build())
                        .build())
                .setRoutePlanner((target, context) -> {
                    boolean secure = target.getSchemeName().equals("https");
                    return context.getAttribute(PROXY) instanceof HttpHost proxy
                            ? new HttpRoute(target, null, proxy, secure)
                            : new HttpRoute(target, null, secure);
                })
                .setUserAgent("bulkhead")
                .disableRedirectHandling()
                .disableAutomaticRetries()
                .disableCookieManagement()
                .build();
    }

    /** A {@code compressed} reply may come compressed, and is read as plain. A file is taken as it is. */
    ClassicHttpResponse send(Registry registry, URI uri, HttpGet request, boolean compressed) throws IOException {
        Host host = hostOf(uri);
        Optional<Network.Proxy> proxy = network.proxyFor(new Endpoint(host, Registry.port(uri)));
        List<InetAddress> resolved = resolve(host);
        HttpClientContext context = HttpClientContext.create();
        context.setRequestConfig(RequestConfig.custom()
                .setConnectionRequestTimeout(Timeout.ofMinutes(5))
                .setContentCompressionEnabled(compressed)
                .setProtocolUpgradeEnabled(false)
                .build());
        // Behind a proxy, outside names often do not resolve at all. Private addresses are never the proxy's job.
        if (proxy.isPresent() && resolved.stream().allMatch(Network::isPublic)) {
            useProxy(proxy.get(), context);
            return client.executeOpen(target(uri), request, context);
        }
        IOException failure = new UnknownHostException("the host cannot resolve " + host);
        for (InetAddress address : allowed(registry, uri, resolved)) {
            try {
                HttpHost checked = new HttpHost(uri.getScheme(), address, uri.getHost(), Registry.port(uri));
                return client.executeOpen(checked, request, context);
            } catch (ConnectException | ConnectTimeoutException | NoRouteToHostException e) {
                failure = e;
            }
        }
        throw failure;
    }

    private static HttpHost target(URI uri) {
        return new HttpHost(uri.getScheme(), uri.getHost(), Registry.port(uri));
    }

    private List<InetAddress> allowed(Registry registry, URI uri, List<InetAddress> resolved) throws CacheProblem {
        List<InetAddress> allowed = resolved;
        if (!registry.isOriginOf(uri) && !resolved.stream().allMatch(Network::isPublic)) {
            List<InetAddress> ofRegistry = resolve(hostOf(registry.base()));
            allowed = resolved.stream()
                    .filter(address -> OriginAddressRule.allows(network, uri, address, registry, ofRegistry))
                    .toList();
            if (allowed.isEmpty()) {
                throw CacheProblem.refused("The registry " + registry + " points to " + Registry.origin(uri)
                        + ", which is a private address. To allow it, the operator maps that host's name to its"
                        + " address in network.hosts.");
            }
        }
        return allowed.subList(0, Math.min(allowed.size(), MOST_ADDRESSES));
    }

    private void useProxy(Network.Proxy proxy, HttpClientContext context) throws IOException {
        Endpoint endpoint = proxy.endpoint();
        List<InetAddress> addresses = resolve(endpoint.host());
        if (addresses.isEmpty()) {
            throw new UnknownHostException("the host cannot resolve " + endpoint.host() + " of network.proxy");
        }
        HttpHost host = new HttpHost("http", addresses.get(0), endpoint.host().toString(), endpoint.port());
        context.setAttribute(PROXY, host);
        proxy.credentials().ifPresent(secret -> {
            String[] parts = new String(secrets.value(secret).reveal(), StandardCharsets.UTF_8).split(":", 2);
            char[] password = (parts.length > 1 ? parts[1] : "").toCharArray();
            BasicScheme basic = new BasicScheme();
            basic.initPreemptive(new UsernamePasswordCredentials(parts[0], password));
            context.resetAuthExchange(host, basic);
        });
    }

    private static Host hostOf(URI uri) throws CacheProblem {
        try {
            return Host.parse(String.valueOf(uri.getHost()));
        } catch (IllegalArgumentException e) {
            throw CacheProblem.refused(
                    "A registry's link has the host " + CacheProblem.quote(String.valueOf(uri.getHost()))
                            + ", which is neither a name nor a plain address.");
        }
    }

    /** Empty if the name has no address. */
    private List<InetAddress> resolve(Host host) {
        if (host instanceof Host.Address address) {
            return List.of(address.value());
        }
        try {
            List<InetAddress> pinned = network.pinned(host);
            return pinned.isEmpty() ? List.of(InetAddress.getAllByName(host.toString())) : pinned;
        } catch (UnknownHostException e) {
            return List.of();
        }
    }

    @Override
    public void close() {
        client.close(CloseMode.IMMEDIATE);
    }
}
