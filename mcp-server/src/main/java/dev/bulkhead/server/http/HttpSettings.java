package dev.bulkhead.server.http;

import static java.util.stream.Collectors.joining;

import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.MetricsToken;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the command line says of where the server listens and whom it lets in.
 *
 * @param port 0 for any free one
 * @param otherNames further names by which clients reach the server
 * @param origin the address that clients use. OAuth needs it
 * @param previewHost the name under which each preview gets one of its own
 */
public record HttpSettings(
        String host,
        int port,
        List<String> otherNames,
        Optional<Tls> tls,
        Optional<URI> origin,
        String previewHost,
        Optional<OAuthSettings> oauth,
        Authenticator authenticator,
        MetricsToken metricsToken) {
    /** For {@link ServeConfig} and Quarkus's own mappings. They must outrank the environment. */
    Map<String, String> properties() {
        Map<String, String> properties = new HashMap<>();
        properties.put("bulkhead.serve.host-names", list(Stream.concat(Stream.of(host), otherNames.stream())));
        properties.put("bulkhead.serve.origin", origin.map(URI::toString).orElse(""));
        properties.put("quarkus.http.host", host);
        properties.put(portProperty(), Integer.toString(port));
        properties.put("quarkus.http.insecure-requests", tls.isPresent() ? "disabled" : "enabled");
        if (tls.isPresent()) {
            properties.putAll(TlsKeyStore.PROPERTIES);
        }
        oauth.ifPresent(provider -> properties.putAll(OAuth.quarkusProperties(provider, origin.orElseThrow())));
        return properties;
    }

    String portProperty() {
        return tls.isPresent() ? "quarkus.http.ssl-port" : "quarkus.http.port";
    }

    /** A list as SmallRye Config reads it. */
    static String list(Stream<String> items) {
        return items.map(item -> item.replace(",", "\\,")).collect(joining(","));
    }
}
