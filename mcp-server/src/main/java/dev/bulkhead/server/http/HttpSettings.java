package dev.bulkhead.server.http;

import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.MetricsToken;
import java.net.URI;
import java.util.List;
import java.util.Optional;

/**
 * Where the server listens and whom it lets in.
 *
 * @param port 0 for any free one
 * @param otherNames further names by which clients reach the server
 * @param origin the address that clients use. OAuth needs it
 */
public record HttpSettings(
        String host,
        int port,
        List<String> otherNames,
        Optional<Tls> tls,
        Optional<URI> origin,
        Optional<OAuthSettings> oauth,
        Authenticator authenticator,
        MetricsToken metricsToken) {}
