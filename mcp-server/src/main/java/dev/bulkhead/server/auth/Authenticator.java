package dev.bulkhead.server.auth;

import dev.bulkhead.server.protocol.Caller;
import java.util.Optional;

/** Says whose a bearer token is. It runs on an event loop, so it must not block. */
public interface Authenticator {
    Optional<Caller> authenticate(String bearerToken);
}
