package dev.bulkhead.runtime.registry;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.utils.DateUtils;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.jspecify.annotations.Nullable;

/** Gets an address from a registry: follows its redirects, and tries again after faults that may pass. */
final class Upstream implements AutoCloseable {
    private static final int ATTEMPTS = 3;
    private static final int MOST_REDIRECTS = 5;
    private static final Duration FIRST_PAUSE = Duration.ofMillis(250);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(20);
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    /** A 200 or a 304, and the address that gave it. */
    record Reply(URI address, ClassicHttpResponse response) {
        String header(String name) {
            Header header = response.getFirstHeader(name);
            return header == null ? "" : header.getValue();
        }

        InputStream body() throws IOException {
            HttpEntity entity = response.getEntity();
            return entity == null ? InputStream.nullInputStream() : entity.getContent();
        }
    }

    /** Runs again if the body is cut short. A {@link CacheProblem} that it throws is final. */
    @FunctionalInterface
    interface Reader<T> {
        T read(Reply reply) throws IOException;
    }

    private static final class Busy extends IOException {
        private static final long serialVersionUID = 1L;

        private final Duration pause;

        Busy(int status, Duration pause) {
            super("status " + status + (pause.isZero() ? "" : ", asking for a pause of " + pause.toSeconds() + " s"));
            this.pause = pause;
        }
    }

    private final Supplier<RegistryConnections> connect;
    private @Nullable RegistryConnections connections;
    private boolean closed;

    Upstream(Supplier<RegistryConnections> connect) {
        this.connect = connect;
    }

    /** {@code what} names the thing in sentences. With an Accept header, the reply may travel compressed. */
    <T> T get(Registry registry, URI uri, String what, Map<String, String> headers, Reader<T> reader)
            throws IOException {
        for (int attempt = 1; ; attempt++) {
            try {
                return follow(registry, uri, what, headers, reader);
            } catch (CacheProblem e) {
                throw e;
            } catch (SSLHandshakeException | SSLPeerUnverifiedException e) {
                throw failure(registry, what, e, "If a private CA signed its certificate, set network.extra-ca.");
            } catch (IOException e) {
                Duration pause = FIRST_PAUSE.multipliedBy(1L << (attempt - 1));
                if (e instanceof Busy busy && busy.pause.compareTo(pause) > 0) {
                    pause = busy.pause;
                }
                if (attempt == ATTEMPTS || e instanceof UnknownHostException || pause.compareTo(LONGEST_PAUSE) > 0) {
                    throw failure(registry, what, e, "Try again later.");
                }
                pause(pause);
            }
        }
    }

    private <T> T follow(Registry registry, URI first, String what, Map<String, String> headers, Reader<T> reader)
            throws IOException {
        URI uri = first;
        for (int hops = 0; hops <= MOST_REDIRECTS; hops++) {
            HttpGet request = request(registry, uri, headers);
            ClassicHttpResponse response = connections().send(registry, uri, request, headers.containsKey("Accept"));
            Reply reply = new Reply(uri, response);
            try {
                if (!REDIRECTS.contains(response.getCode())) {
                    check(registry, reply, what);
                    return reader.read(reply);
                }
                uri = link(uri, reply.header("Location"))
                        .orElseThrow(() -> CacheProblem.failed(
                                "The registry " + registry + " redirects " + what + " to no http or https address."));
            } finally {
                // A body that was read to its end has freed its connection. Closing would read the rest of any other.
                request.cancel();
            }
        }
        throw CacheProblem.failed(
                "The registry " + registry + " redirects " + what + " more than " + MOST_REDIRECTS + " times.");
    }

    private static HttpGet request(Registry registry, URI uri, Map<String, String> headers) throws CacheProblem {
        if (Registry.isSecure(registry.base()) && !Registry.isSecure(uri)) {
            throw CacheProblem.refused("The registry " + registry + " points to " + Registry.origin(uri)
                    + ", which has no TLS. The cache does not follow a link from https to http.");
        }
        HttpGet request = new HttpGet(uri);
        headers.forEach(request::setHeader);
        registry.authorizationFor(uri).ifPresent(value -> request.setHeader("Authorization", value));
        return request;
    }

    /** Resolves a registry's link, less its fragment and any credentials. Empty unless it is http or https. */
    static Optional<URI> link(URI page, String reference) {
        try {
            URI uri = page.resolve(
                    new URI(reference.strip().replaceFirst("#.*", "").replace(" ", "%20")));
            if (reference.isBlank()
                    || uri.getHost() == null
                    || uri.getPort() > 65_535
                    || !String.valueOf(uri.getScheme()).matches("https?")) {
                return Optional.empty();
            }
            return Optional.of(
                    uri.getRawUserInfo() == null ? uri : new URI(uri.toString().replaceFirst("//[^/]*@", "//")));
        } catch (URISyntaxException e) {
            return Optional.empty();
        }
    }

    private static void check(Registry registry, Reply reply, String what) throws IOException {
        int status = reply.response().getCode();
        if (status == 404 || status == 410) {
            throw CacheProblem.missing("The registry " + registry + " does not have " + what + ".");
        }
        if (status == 408 || status == 429 || status >= 500) {
            throw new Busy(status, retryAfter(reply.header("Retry-After")));
        }
        if (status != 200 && status != 304) {
            throw CacheProblem.refused(
                    "The registry " + registry + " answered with status " + status + " for " + what + "."
                            + (status == 401 || status == 403 ? " The operator should check its credentials." : "")
                            + (status == 407 ? " The operator should check network.proxy.credentials." : ""));
        }
    }

    private static Duration retryAfter(String value) {
        if (value.matches("[0-9]{1,9}")) {
            return Duration.ofSeconds(Long.parseLong(value));
        }
        Instant date = DateUtils.parseStandardDate(value);
        return date == null || date.isBefore(Instant.now()) ? Duration.ZERO : Duration.between(Instant.now(), date);
    }

    private static CacheProblem failure(Registry registry, String what, IOException cause, String mend) {
        return CacheProblem.failed("Could not get " + what + " from " + registry + ": "
                + CacheProblem.quote(String.valueOf(cause.getMessage())) + ". " + mend);
    }

    private static void pause(Duration pause) throws InterruptedIOException {
        try {
            Thread.sleep(pause.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }

    private synchronized RegistryConnections connections() throws CacheProblem {
        if (closed) {
            throw CacheProblem.failed("The server is stopping.");
        }
        if (connections == null) {
            connections = connect.get();
        }
        return connections;
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (connections != null) {
            connections.close();
        }
    }
}
