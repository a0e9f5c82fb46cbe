package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.tools.ToolPolicy;
import java.io.BufferedInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/** Carries one allowed connection, and looks into it as far as the policy needs. */
final class ConnectionRelay {
    private static final Duration HANDSHAKE = Duration.ofSeconds(30);
    private static final int HTTP_PORT = 80;

    private final Egress egress;
    private final ToolPolicy tool;
    private final GuestTls guestTls;
    private final ProxiedConnection link;
    private final Endpoint endpoint;
    private final RelayEnd guest;
    private final RequestGuard guard;
    private final boolean endsTls;

    ConnectionRelay(Egress egress, ToolPolicy tool, GuestTls guestTls, ProxiedConnection link, RelayEnd guest) {
        this.guestTls = guestTls;
        this.egress = egress;
        this.tool = tool;
        this.link = link;
        this.endpoint = link.endpoint();
        this.guest = guest;
        this.endsTls = tool.egress().hasRequestRules(endpoint)
                || tool.secrets().stream().anyMatch(secret -> secret.boundTo(endpoint));
        this.guard = new RequestGuard(tool.egress(), link, endsTls);
    }

    void run() throws IOException {
        Socket socket = egress.dialer().dial(link, tool.egress());
        if (endsTls || endpoint.port() == HTTP_PORT) {
            relayWeb(socket);
        } else {
            relayAnything(RelayEnd.toServer(socket));
        }
    }

    /** Only TLS and HTTP may pass, so nothing is sent until the guest has shown which it speaks. */
    private void relayWeb(Socket socket) throws IOException {
        CompletableFuture<FirstBytes> first = new CompletableFuture<>();
        link.within(
                HANDSHAKE,
                "only HTTP and HTTPS may pass here, and the program sent neither",
                () -> first.complete(FirstBytes.read(guest.input(), OutputStream.nullOutputStream())));
        FirstBytes opening = first.join();
        RelayEnd client = guest.unread(opening.bytes().toByteArray());
        if (opening.protocol() == FirstBytes.Protocol.HTTP) {
            relayHttp(client, RelayEnd.toServer(socket), false);
        } else if (opening.protocol() == FirstBytes.Protocol.TLS) {
            guard.checkServerName(opening.serverName());
            if (endsTls) {
                RelayEnd server = RelayEnd.toServer(connectTls(socket));
                relayHttp(RelayEnd.of(guestTls.accept(link, client)), server, true);
            } else {
                Placeholders.tellOfUnreadTls(link, tool.secrets());
                RelayEnd server = RelayEnd.toServer(socket);
                link.inBackground(() -> server.pumpTo(client));
                client.pumpTo(server);
            }
        } else if (opening.bytes().size() > 0) {
            throw EgressRefusal.blocked("only HTTP and HTTPS may pass "
                    + (endsTls ? "to a host that has a secret or method and path rules" : "on port 80"));
        }
    }

    private void relayHttp(RelayEnd client, RelayEnd server, boolean verifiedTls) throws IOException {
        HttpRelay relay = httpRelay(client, server, verifiedTls);
        link.inBackground(relay::relayResponses);
        relay.relayRequests();
    }

    /** Either side may speak first: SSH, SMTP and MySQL servers do. */
    private void relayAnything(RelayEnd upstream) throws IOException {
        InputStream fromServer = new BufferedInputStream(upstream.input());
        RelayEnd server = upstream.reading(fromServer);
        AtomicReference<ProxiedConnection.@Nullable Task> download = new AtomicReference<>();
        link.inBackground(() -> {
            // Waits for the server's first byte, and leaves it to whichever relay is chosen by then.
            fromServer.mark(1);
            var unused = fromServer.read();
            fromServer.reset();
            download.compareAndSet(null, () -> server.pumpTo(guest));
            Objects.requireNonNull(download.get()).run();
        });
        FirstBytes opening = FirstBytes.read(guest.input(), server.output());
        byte[] bytes = opening.bytes().toByteArray();
        RelayEnd client = guest.unread(bytes);
        if (opening.protocol() == FirstBytes.Protocol.HTTP) {
            OutputStream rest = new AfterPrefix(server.output(), Arrays.copyOf(bytes, opening.passedOn()));
            HttpRelay relay = httpRelay(client, new RelayEnd(fromServer, rest, server.halfClose()), false);
            if (!download.compareAndSet(null, relay::relayResponses)) {
                throw EgressRefusal.failed(
                        "the server spoke or closed before the HTTP request, so it is no HTTP server");
            }
            relay.relayRequests();
            return;
        }
        if (opening.protocol() == FirstBytes.Protocol.TLS) {
            guard.checkServerName(opening.serverName());
            Placeholders.tellOfUnreadTls(link, tool.secrets());
        }
        client.pumpTo(server);
    }

    private HttpRelay httpRelay(RelayEnd client, RelayEnd server, boolean verifiedTls) {
        List<Secret> bound = tool.secrets().stream()
                .filter(secret -> secret.boundTo(endpoint))
                .toList();
        return new HttpRelay(
                link,
                client,
                server,
                guard,
                new Placeholders(link, tool.secrets(), egress.secrets(), verifiedTls),
                bound.isEmpty()
                        ? Optional.empty()
                        : Optional.of(new ResponseMask(egress.secrets().mask(bound))));
    }

    private SSLSocket connectTls(Socket socket) throws IOException {
        String host = endpoint.host() instanceof Host.Address address
                ? address.value().getHostAddress()
                : endpoint.host().toString();
        SSLSocket tls =
                (SSLSocket) egress.upstreamTls().getSocketFactory().createSocket(socket, host, endpoint.port(), true);
        SSLParameters parameters = tls.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        // The JDK leaves out SNI for a name with no dot.
        if (endpoint.host() instanceof Host.Name && host.matches("[a-z0-9]([a-z0-9-]*[a-z0-9])?")) {
            parameters.setServerNames(List.of(new SNIHostName(host)));
        }
        tls.setSSLParameters(parameters);
        try {
            tls.setSoTimeout((int) HANDSHAKE.toMillis());
            tls.startHandshake();
            tls.setSoTimeout(0);
            return tls;
        } catch (IOException e) {
            throw EgressRefusal.failed(
                    e.getCause() instanceof CertificateException
                            ? "its certificate did not pass the host's check (" + rootMessage(e)
                                    + "), so nothing was sent. If a private CA signed it, the operator sets network.extra-ca"
                            : "the host's TLS handshake with it failed (" + rootMessage(e) + ")");
        }
    }

    static String rootMessage(Throwable failure) {
        return failure.getCause() == null ? String.valueOf(failure.getMessage()) : rootMessage(failure.getCause());
    }

    /** Leaves out the start of the first request, which the server has had already. */
    private static final class AfterPrefix extends FilterOutputStream {
        private final byte[] prefix;
        private int matched;

        AfterPrefix(OutputStream output, byte[] prefix) {
            super(output);
            this.prefix = prefix;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            int skipped = Math.min(length, prefix.length - matched);
            if (!Arrays.equals(prefix, matched, matched + skipped, bytes, offset, offset + skipped)) {
                throw EgressRefusal.blocked(
                        "the HTTP request line came in pieces and is not in the plain form 'GET /path HTTP/1.1'");
            }
            matched += skipped;
            out.write(bytes, offset + skipped, length - skipped);
        }
    }
}
