package dev.bulkhead.server.auth;

import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Recorder;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.protocol.Caller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The tokens of a state folder, a file for each. Writers take turns by a lock. Readers need none. */
public final class TokenStore {
    static final int MAX_TOKENS = 4096;
    static final Duration LISTED_AFTER_END = Duration.ofDays(30);
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final Pattern TOKEN = Pattern.compile("bh_([0-9a-f]{12})_[A-Za-z0-9_-]{43}");
    private static final Pattern FILE = Pattern.compile("([0-9a-f]{12})\\.json");

    /** A new token. This is the only time that its value is known. */
    public record Issued(StoredToken token, String value) {
        @Override
        public String toString() {
            return token.id();
        }
    }

    private final Path folder;
    private final InstantSource clock;

    public TokenStore(Path state, InstantSource clock) {
        this.folder = state.resolve("tokens");
        this.clock = clock;
    }

    /** The token is stored only once {@code audit} has taken its event. */
    public Issued create(Caller caller, Role role, Optional<Duration> lifetime, Recorder audit)
            throws IOException, InterruptedException {
        String id = CredentialKeys.id();
        String value = "bh_" + id + "_" + CredentialKeys.secret();
        Instant now = clock.instant();
        StoredToken token;
        try {
            token = new StoredToken(
                    id,
                    CredentialKeys.hash(value),
                    caller,
                    role,
                    now,
                    lifetime.map(now::plus).orElse(Instant.MAX),
                    Optional.empty());
        } catch (IllegalArgumentException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "No token was made: " + e.getMessage() + ".", e);
        }
        try (FolderLock unused = lock()) {
            makeRoom(now);
            audit.record(event("created", token));
            token.write(file(id));
        }
        return new Issued(token, value);
    }

    private void makeRoom(Instant now) throws IOException {
        List<StoredToken> all = list(problem -> {});
        int kept = all.size();
        for (StoredToken token : all) {
            Instant end = token.revoked().orElse(token.expires());
            if (token.state(now) != StoredToken.State.ACTIVE
                    && (kept >= MAX_TOKENS || end.isBefore(now.minus(LISTED_AFTER_END)))) {
                Files.delete(file(token.id()));
                kept--;
            }
        }
        if (kept >= MAX_TOKENS) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "There are " + MAX_TOKENS + " active tokens. Revoke one, then try again.");
        }
    }

    /** Takes an id or a whole token. A leaked token must not wait for the audit log, so its event comes last. */
    public StoredToken revoke(String idOrToken, Recorder audit) throws IOException, InterruptedException {
        Matcher whole = TOKEN.matcher(idOrToken);
        String id = whole.matches() ? whole.group(1) : idOrToken;
        StoredToken revoked;
        try (FolderLock unused = lock()) {
            StoredToken token = find(id).orElseThrow(() -> new Fault(
                    Fault.Code.NOT_FOUND, "There is no such token in " + folder + ". See: bulkhead token list"));
            if (token.revoked().isPresent()) {
                return token;
            }
            revoked = token.revokedAt(clock.instant());
            revoked.write(file(id));
        }
        try {
            audit.record(event("revoked", revoked));
        } catch (Fault | PolicyException e) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The token is revoked, but the audit log does not say so. " + e.getMessage(),
                    e);
        }
        return revoked;
    }

    /** Oldest first. A file that cannot be read is reported and left out. */
    public List<StoredToken> list(Consumer<String> problems) throws IOException {
        List<StoredToken> all = new ArrayList<>();
        for (Path file : Folders.list(folder)) {
            Matcher name = FILE.matcher(file.getFileName().toString());
            try {
                if (name.matches()) {
                    find(name.group(1)).ifPresent(all::add);
                }
            } catch (Fault e) {
                problems.accept(e.getMessage());
            }
        }
        all.sort(Comparator.comparing(StoredToken::created));
        return all;
    }

    /** Whatever its state. */
    Optional<StoredToken> matching(String value) throws IOException {
        Matcher token = TOKEN.matcher(value);
        return token.matches()
                ? find(token.group(1)).filter(found -> CredentialKeys.same(CredentialKeys.hash(value), found.sha256()))
                : Optional.empty();
    }

    Optional<StoredToken> find(String id) throws IOException {
        try {
            return FILE.matcher(id + ".json").matches()
                    ? Optional.of(StoredToken.read(id, file(id)))
                    : Optional.empty();
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    private Path file(String id) {
        return folder.resolve(id + ".json");
    }

    private FolderLock lock() throws IOException, InterruptedException {
        return FolderLock.acquire(Folders.createPrivate(folder), PATIENCE, () -> {});
    }

    private static AuditEvent event(String action, StoredToken token) {
        return new AuditEvent(EventType.TOKEN, token.identity().scope())
                .with("action", action)
                .with("id", token.id())
                .with("role", token.role().id());
    }
}
