package dev.bulkhead.server.auth;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.protocol.Caller;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** The bearer token of tenant {@code default}: the one in the environment, or else one kept in the state folder. */
public final class ServerToken {
    public static final String VARIABLE = "BULKHEAD_TOKEN";
    static final String FILE = "default-token.json";
    private static final int FORMAT = 1;
    private static final Pattern SENDABLE = Pattern.compile("[!-~]{1,4096}");
    static final Identity OWNER =
            new Identity(new Caller("default", "default"), Role.OPERATOR, Identity.Kind.SERVER_TOKEN, "", Instant.MAX);

    private final String value;
    private final boolean fromEnvironment;

    private ServerToken(String value, boolean fromEnvironment) {
        this.value = value;
        this.fromEnvironment = fromEnvironment;
    }

    /** Makes and stores a token if there is none yet. */
    public static ServerToken load(Map<String, String> environment, Path stateDir) {
        String given = sendable(environment, VARIABLE);
        if (!given.isEmpty()) {
            return new ServerToken(given, true);
        }
        Path file = stateDir.resolve(FILE);
        try {
            if (Files.exists(file) && read(file).isEmpty()) {
                Folders.setAside(file, "The server's own token is a new one. Give it to the clients that had the old.");
            }
            if (!Files.exists(file)) {
                create(stateDir, file);
            }
            return new ServerToken(read(file).orElseThrow(() -> unusable(file, "is damaged. Delete it")), false);
        } catch (IOException e) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "Cannot keep the token in " + file + " (" + e + "). Choose another --state-dir or set " + VARIABLE
                            + ".",
                    e);
        }
    }

    /** "" if the variable is not set. */
    static String sendable(Map<String, String> environment, String variable) {
        String given = environment.getOrDefault(variable, "");
        if (!given.isEmpty() && !SENDABLE.matcher(given).matches()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    variable + " cannot be sent in an HTTP header. Use up to 4096 ASCII characters and no spaces.");
        }
        return given;
    }

    private static void create(Path stateDir, Path file) throws IOException {
        String token = "bh_" + CredentialKeys.secret();
        Files.createDirectories(stateDir, mode("rwx------"));
        Path draft = Files.createTempFile(stateDir, FILE, ".new", mode("rw-------"));
        try {
            Files.writeString(
                    draft,
                    "{\"version\": " + FORMAT + ", \"token\": \"" + token + "\"}\n",
                    StandardOpenOption.WRITE,
                    StandardOpenOption.SYNC);
            // Unlike a rename, a link never replaces: of two servers that start at once, both use the first's token.
            Files.createLink(file, draft);
        } catch (FileAlreadyExistsException e) {
            // The other server was first.
        } finally {
            Files.delete(draft);
        }
    }

    private static FileAttribute<?> mode(String mode) {
        return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(mode));
    }

    /** Empty if the file is damaged. */
    private static Optional<String> read(Path file) throws IOException {
        if (!PosixFilePermissions.toString(Files.getPosixFilePermissions(file)).endsWith("------")) {
            throw unusable(file, "is open to other users. Run chmod 600 on it, or delete it");
        }
        JsonNode stored;
        try {
            stored = new ObjectMapper().readTree(Files.readAllBytes(file));
        } catch (JsonProcessingException e) {
            return Optional.empty();
        }
        if (stored.path("version").asInt() > FORMAT) {
            throw unusable(file, "was written by a newer Bulkhead. Use that one, or delete the file");
        }
        String token = stored.path("token").asText("");
        return Optional.of(token)
                .filter(SENDABLE.asMatchPredicate())
                .filter(unused -> stored.path("version").asInt() == FORMAT);
    }

    private static Fault unusable(Path file, String advice) {
        return new Fault(Fault.Code.STORAGE_FAILED, "The token file " + file + " " + advice + " to get a new token.");
    }

    /** The token, if it is ours to show. One from the environment never is. */
    public Optional<String> printable() {
        return fromEnvironment ? Optional.empty() : Optional.of(value);
    }

    String derive(String purpose) {
        return CredentialKeys.derive(value, purpose);
    }

    Optional<Identity> authenticate(String bearerToken) {
        return CredentialKeys.same(bearerToken, value) ? Optional.of(OWNER) : Optional.empty();
    }
}
