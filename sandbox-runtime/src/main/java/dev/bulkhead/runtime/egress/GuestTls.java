package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.runtime.net.GuestConnection;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** Ends one VM's TLS connections. Its certificates and sessions are its own, so no other VM can push them out. */
final class GuestTls {
    private static final Duration HANDSHAKE = Duration.ofSeconds(30);
    private static final Duration LEAF_REUSE = Duration.ofDays(1);
    private static final int MOST_CACHED = 64;

    private record Leaf(SSLContext context, Instant made) {}

    private final Supplier<CertificateAuthority> authority;
    private final Map<Host, Leaf> leaves = new LinkedHashMap<>(16, 0.75f, true);

    GuestTls(Supplier<CertificateAuthority> authority) {
        this.authority = authority;
    }

    /** Shakes hands as the link's host. */
    SSLSocket accept(ProxiedConnection link, RelayEnd client) throws IOException {
        SSLSocket tls = (SSLSocket)
                contextFor(link.endpoint().host()).getSocketFactory().createSocket(new PipeSocket(client), null, true);
        SSLParameters parameters = tls.getSSLParameters();
        parameters.setApplicationProtocols(new String[] {"http/1.1", "http/1.0"});
        tls.setSSLParameters(parameters);
        try {
            link.within(HANDSHAKE, "the program did not finish its TLS handshake", tls::startHandshake);
            return tls;
        } catch (EgressRefusal e) {
            throw e;
        } catch (IOException e) {
            throw EgressRefusal.failed("the host ends TLS for it, and the program broke off the handshake ("
                    + ConnectionRelay.rootMessage(e)
                    + "). The program must speak HTTP/1.1 and trust the guest's CA store");
        }
    }

    /** What is inside the TLS of {@code outer}. Empty if the program left before it began, as connection pools do. */
    Optional<GuestConnection> unwrap(ProxiedConnection link, GuestConnection outer) throws IOException {
        byte[] first = outer.input().readNBytes(1);
        if (first.length == 0) {
            return Optional.empty();
        }
        RelayEnd client = new RelayEnd(outer.input(), outer.output(), outer::shutdownOutput).unread(first);
        return Optional.of(new Decrypted(RelayEnd.of(accept(link, client)), outer));
    }

    synchronized SSLContext contextFor(Host host) {
        Leaf leaf = leaves.get(host);
        if (leaf == null || leaf.made().plus(LEAF_REUSE).isBefore(Instant.now())) {
            leaf = new Leaf(authority.get().issue(host), Instant.now());
            leaves.put(host, leaf);
            if (leaves.size() > MOST_CACHED) {
                leaves.remove(leaves.keySet().iterator().next());
            }
        }
        return leaf.context();
    }

    private record Decrypted(RelayEnd plain, GuestConnection outer) implements GuestConnection {
        @Override
        public InputStream input() {
            return plain.input();
        }

        @Override
        public OutputStream output() {
            return plain.output();
        }

        @Override
        public void shutdownOutput() throws IOException {
            plain.halfClose().close();
        }

        @Override
        public void reset() {
            outer.reset();
        }

        @Override
        public void close() {
            try {
                shutdownOutput();
                outer.close();
            } catch (IOException programLeft) {
                outer.reset();
            }
        }
    }
}
