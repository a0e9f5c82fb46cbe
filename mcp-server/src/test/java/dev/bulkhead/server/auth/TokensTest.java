package dev.bulkhead.server.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.Recorder;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.server.protocol.Caller;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TokensTest {
    private static final Caller CALLER = new Caller("red", "one");
    private static final Duration HOUR = Duration.ofHours(1);

    @TempDir
    Path state;

    private final List<AuditEvent> events = new CopyOnWriteArrayList<>();
    private Instant now = Instant.parse("2030-01-01T00:00:00Z");
    private TokenStore store;
    private Authenticator authenticator;

    @BeforeEach
    void open() {
        store = new TokenStore(state, () -> now);
        authenticator =
                new Authenticator(ServerToken.load(Map.of(ServerToken.VARIABLE, "own"), state), state, () -> now);
    }

    private TokenStore.Issued create(Duration lifetime) throws Exception {
        return store.create(CALLER, Role.AUDITOR, Optional.ofNullable(lifetime), events::add);
    }

    private Path file(TokenStore.Issued issued) {
        return state.resolve("tokens/" + issued.token().id() + ".json");
    }

    @Test
    void onlyTheWholeTokenIsAcceptedAndItIsKeptNowhere() throws Exception {
        TokenStore.Issued issued = create(HOUR);
        String value = issued.value();
        String secret = value.substring(value.length() - 43);

        Identity identity = authenticator.authenticate(value).orElseThrow();

        assertThat(identity.caller()).isEqualTo(CALLER);
        assertThat(identity.role()).isEqualTo(Role.AUDITOR);
        assertThat(List.of(
                        value + "x",
                        value.replace(secret, "x".repeat(43)),
                        issued.token().sha256(),
                        issued.token().id()))
                .allMatch(wrong -> authenticator.authenticate(wrong).isEmpty());
        assertThat(Files.readString(file(issued)) + events + issued)
                .contains("\"format\" : 1")
                .doesNotContain(secret);
    }

    @Test
    void aTokenEndsAtItsTimeAndSoDoesItsLogIn() throws Exception {
        String token = create(HOUR).value();
        Identity identity = authenticator.authenticate(token).orElseThrow();
        String key = authenticator.logIn(identity);

        now = now.plus(HOUR).minusMillis(1);
        assertThat(authenticator.holds(identity)).isTrue();
        assertThat(authenticator.authenticateLogin(key)).isPresent();

        now = now.plusMillis(1);
        assertThat(authenticator.holds(identity)).isFalse();
        assertThatThrownBy(() -> authenticator.authenticate(token)).hasMessageContaining("expired");
        assertThatThrownBy(() -> authenticator.authenticateLogin(key)).hasMessageContaining("Log in again");
    }

    @Test
    void revokingEndsOneTokenAndIsRecordedOnce() throws Exception {
        TokenStore.Issued leaked = create(null);
        TokenStore.Issued other = create(null);

        store.revoke(leaked.value(), events::add);
        store.revoke(leaked.token().id(), events::add);

        assertThatThrownBy(() -> authenticator.authenticate(leaked.value())).hasMessageContaining("revoked");
        assertThat(authenticator.authenticate(other.value())).isPresent();
        assertThat(events)
                .extracting(event -> event.data().get("action"))
                .containsExactly("created", "created", "revoked");
        assertThatThrownBy(() -> store.revoke("../default-token", events::add)).hasMessageContaining("no such token");
    }

    @Test
    void withoutAnAuditLogNoTokenIsMadeButOneCanBeRevoked() throws Exception {
        TokenStore.Issued issued = create(null);
        Recorder full = event -> {
            throw new Fault(Fault.Code.STORAGE_FAILED, "The disk is full.");
        };

        assertThatThrownBy(() -> store.create(CALLER, Role.USER, Optional.empty(), full))
                .hasMessageContaining("full");
        assertThatThrownBy(() -> store.revoke(issued.token().id(), full)).hasMessageContaining("is revoked, but");

        assertThat(store.list(problem -> {}))
                .extracting(token -> token.state(now))
                .containsExactly(StoredToken.State.REVOKED);
    }

    @ParameterizedTest
    @CsvSource({
        "local, one, without HTTP",
        "'a b', one, tenant's name",
        "red, oauth:one, user's name",
        "red, '', user's name"
    })
    void aReservedOrOddNameGetsNoToken(String tenant, String user, String reason) {
        assertThatThrownBy(() -> store.create(new Caller(tenant, user), Role.USER, Optional.empty(), events::add))
                .hasMessageContaining(reason);
        assertThat(events).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"'\"format\" : 1', '\"format\" : 2'", "auditor, root", "never, soon", "red, local", "'}', ''"})
    void aDamagedOrNewerFileRefusesItsOwnTokenAndNoOther(String good, String bad) throws Exception {
        TokenStore.Issued damaged = create(null);
        TokenStore.Issued other = create(null);
        Files.writeString(file(damaged), Files.readString(file(damaged)).replace(good, bad));
        List<String> problems = new ArrayList<>();

        assertThatThrownBy(() -> authenticator.authenticate(damaged.value())).hasMessageContaining("cannot be checked");
        assertThat(authenticator.holds(damaged.token().identity())).isFalse();
        assertThat(authenticator.authenticate(other.value())).isPresent();
        assertThat(store.list(problems::add)).containsExactly(other.token());
        assertThat(problems).singleElement().asString().contains(damaged.token().id());
    }

    @Test
    void writersAtTheSameTimeLoseNothing() throws Exception {
        TokenStore.Issued shared = create(null);
        List<CompletableFuture<StoredToken>> writers = IntStream.range(0, 6)
                .mapToObj(index -> Threads.submit("tokens-test", () -> {
                    TokenStore own = new TokenStore(state, () -> now);
                    own.create(CALLER, Role.USER, Optional.empty(), events::add);
                    return own.revoke(shared.token().id(), events::add);
                }))
                .toList();
        writers.forEach(CompletableFuture::join);

        assertThat(store.list(problem -> {})).hasSize(7);
        assertThat(events)
                .filteredOn(event -> event.data().get("action").equals("revoked"))
                .hasSize(1);
    }

    @Test
    void aTokenThatEndedLongAgoIsForgotten() throws Exception {
        create(HOUR);
        TokenStore.Issued recent = create(HOUR.multipliedBy(3));
        now = now.plus(TokenStore.LISTED_AFTER_END).plus(HOUR.multipliedBy(2));

        TokenStore.Issued fresh = create(HOUR);

        assertThat(store.list(problem -> {})).containsExactly(recent.token(), fresh.token());
    }

    @Test
    void aLogInEndsAfterItsLifetimeOrWhenItsOwnerHasTooMany() throws Exception {
        Identity own = authenticator.authenticate("own").orElseThrow();
        String others = authenticator.logIn(create(null).token().identity());
        List<String> keys = IntStream.rangeClosed(0, ConsoleLogins.MAX_FOR_EACH_CALLER)
                .mapToObj(index -> authenticator.logIn(own))
                .toList();

        assertThatThrownBy(() -> authenticator.authenticateLogin(keys.get(0))).isInstanceOf(CredentialRejection.class);
        assertThat(authenticator.authenticateLogin(keys.get(1))).isPresent();
        assertThat(authenticator.authenticateLogin(others)).isPresent();
        now = now.plus(ConsoleLogins.LIFETIME);
        assertThatThrownBy(() -> authenticator.authenticateLogin(others)).isInstanceOf(CredentialRejection.class);
    }

    @Test
    void whatAnAccessTokenBeganMayGoOnForAMinuteAfterItsEnd() {
        Identity identity = new Identity(CALLER, Role.USER, Identity.Kind.OAUTH, "", now);

        now = now.plus(Authenticator.OAUTH_GRACE).minusMillis(1);
        assertThat(authenticator.holds(identity)).isTrue();
        now = now.plusMillis(1);
        assertThat(authenticator.holds(identity)).isFalse();
    }
}
