package dev.bulkhead.server.http;

import io.smallrye.config.ConfigMapping;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The settings that the routes read. Each one that decides who gets in must always be set by
 * {@link HttpSettings#properties}, if only to nothing, or an environment variable could fill it.
 */
@ConfigMapping(prefix = "bulkhead.serve")
public interface ServeConfig {
    /** The names by which clients reach the server, beside those of loopback. */
    List<String> hostNames();

    /** The address that clients use. OAuth needs it. */
    Optional<URI> origin();

    /** How long an event stream may be silent. */
    Duration keepAlive();
}
