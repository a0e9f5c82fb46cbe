package dev.bulkhead.server.auth;

import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Says whose the server's own credentials are, and whether one still holds. It reads files, so it may block. */
public final class Authenticator {
    /** A client learns that its access token has expired only from a refusal, so the call under way may finish. */
    static final Duration OAUTH_GRACE = Duration.ofSeconds(60);

    private static final System.Logger LOG = System.getLogger(Authenticator.class.getName());

    private final ServerToken serverToken;
    private final TokenStore tokens;
    private final InstantSource clock;
    private final ConsoleLogins logins = new ConsoleLogins();
    private final LogThrottle warnings = new LogThrottle(Duration.ofMinutes(1));

    public Authenticator(ServerToken serverToken, Path state, InstantSource clock) {
        this.serverToken = serverToken;
        this.tokens = new TokenStore(state, clock);
        this.clock = clock;
    }

    /**
     * Empty for what is not a token of this server's making.
     *
     * @throws CredentialRejection for one that has ended or cannot be checked
     */
    public Optional<Identity> authenticate(String token) {
        Optional<Identity> own = serverToken.authenticate(token);
        try {
            return own.isPresent() ? own : tokens.matching(token).map(this::admit);
        } catch (IOException | Fault e) {
            throw unavailable(e);
        }
    }

    private CredentialRejection unavailable(Exception cause) {
        warn(cause);
        return new CredentialRejection(
                CredentialRejection.Reason.UNAVAILABLE, "The token cannot be checked now. The server's log says why.");
    }

    /**
     * A token of this server's making, for keys that stand for it and are stored nowhere.
     *
     * @param keyFor gives the key for a purpose
     * @param identity throws a {@link CredentialRejection} if the token has ended
     */
    public record KeySource(UnaryOperator<String> keyFor, Supplier<Identity> identity) {}

    /** The empty id is the server's own token. Empty for a token that is gone. */
    public Optional<KeySource> keySource(String storedTokenId) {
        if (storedTokenId.isEmpty()) {
            return Optional.of(new KeySource(serverToken::derive, () -> ServerToken.OWNER));
        }
        try {
            return tokens.find(storedTokenId)
                    .map(token -> new KeySource(
                            purpose -> CredentialKeys.derive(token.sha256(), purpose), () -> admit(token)));
        } catch (IOException | Fault e) {
            throw unavailable(e);
        }
    }

    private Identity admit(StoredToken token) {
        Identity identity = token.identity();
        return switch (token.state(clock.instant())) {
            case ACTIVE -> identity;
            case EXPIRED ->
                throw new CredentialRejection(
                        CredentialRejection.Reason.EXPIRED,
                        "The token has expired. Ask the operator for a new one.",
                        identity.scope());
            case REVOKED ->
                throw new CredentialRejection(
                        CredentialRejection.Reason.REVOKED,
                        "The token has been revoked. Ask the operator for a new one.",
                        identity.scope());
        };
    }

    /** Trades a credential for a key that opens only the console, and for no longer than the credential lasts. */
    public String logIn(Identity identity) {
        return logins.open(identity, clock.instant());
    }

    public void logOut(Identity identity) {
        logins.close(identity.credential());
    }

    /** As {@link #authenticate}, for what {@link #logIn} gave. */
    public Optional<Identity> authenticateLogin(String key) {
        if (!ConsoleLogins.isKey(key)) {
            return Optional.empty();
        }
        return Optional.of(logins.find(CredentialKeys.hash(key))
                .map(ConsoleLogins.Login::identity)
                .filter(this::holds)
                .orElseThrow(() -> new CredentialRejection(
                        CredentialRejection.Reason.EXPIRED, "The log-in has ended. Log in again.")));
    }

    /** The id of the stored token that the identity rests on, or empty. */
    public String storedTokenOf(Identity identity) {
        return identity.kind() == Identity.Kind.CONSOLE
                ? logins.find(identity.credential())
                        .map(login -> login.basis().storedTokenId())
                        .orElse("")
                : identity.storedTokenId();
    }

    /** Whether what was begun with this identity may go on. */
    public boolean holds(Identity identity) {
        Instant now = clock.instant();
        return switch (identity.kind()) {
            case SERVER_TOKEN -> true;
            case STORED_TOKEN -> isActive(identity.credential(), now);
            case OAUTH -> now.minus(OAUTH_GRACE).isBefore(identity.expires());
            case CONSOLE ->
                now.isBefore(identity.expires())
                        && logins.find(identity.credential())
                                .filter(login -> holds(login.basis()))
                                .isPresent();
        };
    }

    /** A token whose file has been deleted counts too. One that has only expired, or cannot be read just now, does not. */
    public boolean isRevoked(String storedTokenId) {
        try {
            return tokens.find(storedTokenId)
                    .map(token -> token.revoked().isPresent())
                    .orElse(true);
        } catch (IOException | Fault e) {
            warn(e);
            return false;
        }
    }

    private boolean isActive(String id, Instant now) {
        try {
            return tokens.find(id)
                    .filter(token -> token.state(now) == StoredToken.State.ACTIVE)
                    .isPresent();
        } catch (IOException | Fault e) {
            warn(e);
            return false;
        }
    }

    private void warn(Exception cause) {
        if (warnings.tryPass()) {
            LOG.log(
                    Level.WARNING,
                    "A token cannot be checked: " + (cause instanceof Fault ? cause.getMessage() : cause));
        }
    }
}
