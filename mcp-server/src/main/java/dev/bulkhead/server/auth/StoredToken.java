package dev.bulkhead.server.auth;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.server.protocol.Caller;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * All that is kept of a token.
 *
 * @param expires {@link Instant#MAX} for never
 */
public record StoredToken(
        String id,
        String sha256,
        Caller caller,
        Role role,
        Instant created,
        Instant expires,
        Optional<Instant> revoked) {
    private static final int FORMAT = 1;
    // No colon, which sets the users of an OAuth provider apart.
    private static final Pattern USER = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.@+-]{0,127}");

    public enum State {
        ACTIVE,
        EXPIRED,
        REVOKED;

        public String id() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public StoredToken {
        Identity.checkTenant(caller.tenant());
        if (!USER.matcher(caller.user()).matches()) {
            throw new IllegalArgumentException(
                    "a user's name is 1 to 128 letters, digits and any of . _ - + @, beginning with a letter or a digit");
        }
    }

    public State state(Instant now) {
        if (revoked.isPresent()) {
            return State.REVOKED;
        }
        return now.isBefore(expires) ? State.ACTIVE : State.EXPIRED;
    }

    public Identity identity() {
        return new Identity(caller, role, Identity.Kind.STORED_TOKEN, id, expires);
    }

    StoredToken revokedAt(Instant time) {
        return new StoredToken(id, sha256, caller, role, created, expires, Optional.of(time));
    }

    void write(Path file) throws IOException {
        ObjectNode stored = StoredJson.create(FORMAT)
                .put("sha256", sha256)
                .put("tenant", caller.tenant())
                .put("user", caller.user())
                .put("role", role.id())
                .put("created", created.toString())
                .put("expires", expires.equals(Instant.MAX) ? "never" : expires.toString());
        revoked.ifPresent(time -> stored.put("revoked", time.toString()));
        StoredJson.write(file, stored);
    }

    static StoredToken read(String id, Path file) throws IOException {
        try {
            JsonNode stored = StoredJson.read(file, FORMAT);
            String expires = stored.path("expires").asText();
            return new StoredToken(
                    id,
                    stored.path("sha256").asText(),
                    new Caller(
                            stored.path("tenant").asText(), stored.path("user").asText()),
                    Role.fromId(stored.path("role").asText()).orElseThrow(IllegalArgumentException::new),
                    Instant.parse(stored.path("created").asText()),
                    expires.equals("never") ? Instant.MAX : Instant.parse(expires),
                    stored.has("revoked")
                            ? Optional.of(Instant.parse(stored.path("revoked").asText()))
                            : Optional.empty());
        } catch (IllegalArgumentException | DateTimeParseException | Fault e) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    file
                            + " is damaged or from a newer Bulkhead, so its token is refused. Upgrade, or delete the file.",
                    e);
        }
    }
}
