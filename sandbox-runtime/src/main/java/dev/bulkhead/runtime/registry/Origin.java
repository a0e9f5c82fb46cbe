package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.runtime.secrets.SecretStore;
import java.io.Closeable;
import java.io.IOException;
import java.net.URI;
import javax.net.ssl.SSLContext;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.core5.http.ClassicHttpResponse;

/**
 * A registry of another kind that the operator chose, reached as the package cache reaches its own: by the policy's
 * proxy and hosts, and with the private-address rule for every other origin that it names.
 */
public final class Origin implements Closeable {
    private final Registry registry;
    private final RegistryConnections connections;

    public Origin(URI address, Network network, SecretStore secrets, SSLContext tls) {
        registry = Registry.at(address, false);
        connections = new RegistryConnections(network, secrets, tls);
    }

    public boolean isOriginOf(URI uri) {
        return registry.isOriginOf(uri);
    }

    /** One request. Redirects and credentials are the caller's business. */
    public ClassicHttpResponse send(URI uri, HttpGet request) throws IOException {
        return connections.send(registry, uri, request, false);
    }

    @Override
    public void close() {
        connections.close();
    }
}
