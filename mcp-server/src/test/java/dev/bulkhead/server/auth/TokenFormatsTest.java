package dev.bulkhead.server.auth;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.JsonSamples;
import dev.bulkhead.server.protocol.Caller;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TokenFormatsTest {
    @TempDir
    Path state;

    private void assertStoredAs(Instant expires, Optional<Instant> revoked, String ending) throws IOException {
        String sample = """
                {"format": 1, "sha256": "df", "tenant": "red", "user": "one", "role": "user",
                 "created": "1970-01-01T00:00:00Z",
                """ + ending;
        StoredToken token =
                new StoredToken("id", "df", new Caller("red", "one"), Role.USER, Instant.EPOCH, expires, revoked);
        assertThat(StoredToken.read("id", JsonSamples.put(state.resolve("id.json"), sample)))
                .isEqualTo(token);
        token.write(state.resolve("again.json"));
        JsonSamples.assertHolds(state.resolve("again.json"), sample);
    }

    @Test
    void aTokenThatNeverExpires() throws IOException {
        assertStoredAs(Instant.MAX, Optional.empty(), "\"expires\": \"never\"}");
    }

    @Test
    void aRevokedToken() throws IOException {
        assertStoredAs(
                Instant.ofEpochSecond(2),
                Optional.of(Instant.ofEpochSecond(1)),
                "\"expires\": \"1970-01-01T00:00:02Z\", \"revoked\": \"1970-01-01T00:00:01Z\"}");
    }

    @Test
    void theServersOwnToken() throws IOException {
        String sample = "{\"version\": 1, \"token\": \"%s\"}";
        Path file = state.resolve("default-token.json");
        String made = ServerToken.load(Map.of(), state).printable().orElseThrow();
        JsonSamples.assertHolds(file, sample.formatted(made));

        JsonSamples.put(file, sample.formatted("bh_sample"));
        assertThat(ServerToken.load(Map.of(), state).printable()).hasValue("bh_sample");
    }
}
