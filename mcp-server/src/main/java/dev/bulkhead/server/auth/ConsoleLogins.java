package dev.bulkhead.server.auth;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The console's log-ins, by the hash of their keys. They end with the server. */
final class ConsoleLogins {
    static final Duration LIFETIME = Duration.ofHours(12);
    static final int MAX_FOR_EACH_CALLER = 32;
    private static final String PREFIX = "bhc_";

    /** {@code basis} is the credential that was shown to get it. */
    record Login(Identity identity, Identity basis) {}

    private final Map<String, Login> open = new LinkedHashMap<>();

    static boolean isKey(String text) {
        return text.startsWith(PREFIX);
    }

    /** A caller at the limit loses their own oldest log-in, never another's. */
    synchronized String open(Identity basis, Instant now) {
        open.values().removeIf(login -> !now.isBefore(login.identity().expires()));
        List<Login> own = open.values().stream()
                .filter(login -> login.basis().caller().equals(basis.caller()))
                .toList();
        if (own.size() >= MAX_FOR_EACH_CALLER) {
            close(own.get(0).identity().credential());
        }
        String key = PREFIX + CredentialKeys.secret();
        Instant expires = Collections.min(List.of(now.plus(LIFETIME), basis.expires()));
        Identity identity =
                new Identity(basis.caller(), basis.role(), Identity.Kind.CONSOLE, CredentialKeys.hash(key), expires);
        open.put(identity.credential(), new Login(identity, basis));
        return key;
    }

    synchronized Optional<Login> find(String hash) {
        return Optional.ofNullable(open.get(hash));
    }

    synchronized void close(String hash) {
        open.remove(hash);
    }
}
