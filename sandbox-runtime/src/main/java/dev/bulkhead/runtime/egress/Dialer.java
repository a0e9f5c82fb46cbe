package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.runtime.net.HttpReader;
import dev.bulkhead.runtime.net.HttpWriter;
import dev.bulkhead.runtime.secrets.SecretStore;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.net.UnknownHostException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Resolves a host, checks its addresses, and connects to one that it checked or to the company's proxy. */
final class Dialer {
    private static final int RESOLVE_SECONDS = 10;
    private static final int RESOLVE_SECONDS_WITH_PROXY = 3;
    private static final int CONNECT_MILLIS = 10_000;
    private static final int MOST_ADDRESSES = 4;
    private static final int LARGEST_PROXY_REPLY = 16 << 10;

    /** The host's name service. */
    @FunctionalInterface
    interface Resolver {
        List<InetAddress> resolve(String name) throws UnknownHostException;
    }

    private final Network network;
    private final SecretStore secrets;
    private final Resolver resolver;
    private final ExecutorService threads;

    Dialer(Network network, SecretStore secrets, Resolver resolver, ExecutorService threads) {
        this.network = network;
        this.secrets = secrets;
        this.resolver = resolver;
        this.threads = threads;
    }

    Socket dial(ProxiedConnection link, EgressPolicy rules) throws IOException {
        Endpoint endpoint = link.endpoint();
        Optional<Network.Proxy> proxy = network.proxyFor(endpoint);
        List<InetAddress> resolved =
                resolve(endpoint.host(), proxy.isPresent() ? RESOLVE_SECONDS_WITH_PROXY : RESOLVE_SECONDS);
        if (proxy.isPresent()) {
            // The proxy may pick any of the addresses, so all must pass. Behind one, outside names often have none.
            for (InetAddress address : resolved) {
                link.record().resolvedTo(address);
                EgressRefusal.unless(link.decideAddress(address, rules, network));
            }
            resolved = resolved.stream()
                    .filter(address -> !Network.isPublic(address))
                    .toList();
            if (resolved.isEmpty()) {
                return tunnel(link, proxy.get());
            }
        }
        if (resolved.isEmpty()) {
            throw EgressRefusal.failed("the policy allows it, but the host cannot resolve the name");
        }
        List<InetAddress> allowed = resolved.stream()
                .filter(address -> link.decideAddress(address, rules, network).allowed())
                .toList();
        if (allowed.isEmpty()) {
            link.record().resolvedTo(resolved.get(0));
            throw EgressRefusal.blocked(
                    link.decideAddress(resolved.get(0), rules, network).reason());
        }
        return connect(
                link, allowed, endpoint.port(), false, "the policy allows it, but connecting from the host failed");
    }

    /** Empty if the name has no address or the resolver is too slow. */
    private List<InetAddress> resolve(Host host, int seconds) throws IOException {
        if (host instanceof Host.Address address) {
            return List.of(address.value());
        }
        if (!network.pinned(host).isEmpty()) {
            return network.pinned(host);
        }
        try {
            return threads.submit(() -> resolver.resolve(host.toString())).get(seconds, TimeUnit.SECONDS);
        } catch (ExecutionException | TimeoutException | RejectedExecutionException e) {
            return List.of();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    private static Socket connect(
            ProxiedConnection link, List<InetAddress> addresses, int port, boolean isProxy, String failure)
            throws IOException {
        String cause = "no address";
        for (InetAddress address : addresses.subList(0, Math.min(addresses.size(), MOST_ADDRESSES))) {
            link.record().connecting(address, isProxy);
            Socket socket = link.newSocket();
            try {
                socket.setTcpNoDelay(true);
                socket.setKeepAlive(true);
                socket.connect(new InetSocketAddress(address, port), CONNECT_MILLIS);
                return socket;
            } catch (IOException e) {
                cause = String.valueOf(e.getMessage());
            }
        }
        throw EgressRefusal.failed(failure + " (" + cause + ")");
    }

    /** The proxy is the operator's own choice, so its address needs no rule. */
    private Socket tunnel(ProxiedConnection link, Network.Proxy proxy) throws IOException {
        HttpRequest connect = new DefaultHttpRequest(
                HttpVersion.HTTP_1_1, HttpMethod.CONNECT, link.endpoint().toString());
        connect.headers().set(HttpHeaderNames.HOST, link.endpoint().toString());
        proxy.credentials()
                .ifPresent(secret -> connect.headers()
                        .set(
                                HttpHeaderNames.PROXY_AUTHORIZATION,
                                "Basic "
                                        + Base64.getEncoder()
                                                .encodeToString(
                                                        secrets.value(secret).reveal())));
        String name = "the proxy " + proxy.endpoint() + " of network.proxy";
        Socket socket = connect(
                link,
                resolve(proxy.endpoint().host(), RESOLVE_SECONDS),
                proxy.endpoint().port(),
                true,
                "connecting to " + name + " failed");
        proxy.credentials().ifPresent(secret -> link.record().secret(secret, "proxy"));
        int status;
        try {
            socket.setSoTimeout(2 * CONNECT_MILLIS);
            HttpWriter.request(socket.getOutputStream(), connect).close();
            status = statusOfReply(socket.getInputStream());
            socket.setSoTimeout(0);
        } catch (IOException e) {
            throw EgressRefusal.failed(name + " gave no usable answer (" + e.getMessage() + ")");
        }
        if (status / 100 != 2) {
            throw EgressRefusal.failed(name + " answered CONNECT with status " + status
                    + (status == 407 ? ". Check network.proxy.credentials" : ""));
        }
        return socket;
    }

    /** Reads byte by byte: whatever follows the head is the server's and has to stay in the socket. */
    private static int statusOfReply(InputStream input) throws IOException {
        StringBuilder head = new StringBuilder();
        while (head.length() < 3 || head.indexOf("\n\r\n", head.length() - 3) < 0) {
            int b = input.read();
            if (b < 0 || head.length() == LARGEST_PROXY_REPLY) {
                throw new ProtocolException("its reply is cut short or over 16KiB");
            }
            head.append((char) b);
        }
        try (var replies =
                HttpReader.ofResponses(new ByteArrayInputStream(head.toString().getBytes(ISO_8859_1)), () -> true)) {
            return replies.next()
                    .orElseThrow(() -> new ProtocolException("its reply is empty"))
                    .status()
                    .code();
        }
    }
}
