package dev.bulkhead.server.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.server.protocol.Caller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ServerTokenTest {
    @TempDir
    Path state;

    private static String stored(Path folder) {
        return ServerToken.load(Map.of(), folder).printable().orElseThrow();
    }

    @Test
    void aGeneratedTokenIsPrivateAndTheSameForEveryServerOnTheFolder() throws IOException {
        Path folder = state.resolve("new");

        assertThat(IntStream.range(0, 8)
                        .parallel()
                        .mapToObj(index -> stored(folder))
                        .distinct())
                .hasSize(1)
                .doesNotContain(stored(state.resolve("other")));
        assertThat(Files.getPosixFilePermissions(folder.resolve(ServerToken.FILE)))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
        assertThat(folder.toFile().list()).containsExactly(ServerToken.FILE);
    }

    @Test
    void theEnvironmentsTokenReplacesTheStoredOneAndIsNotPrintable() {
        String old = stored(state);

        ServerToken token = ServerToken.load(Map.of(ServerToken.VARIABLE, "chosen"), state);

        assertThat(token.authenticate("chosen").map(Identity::caller)).contains(new Caller("default", "default"));
        assertThat(token.authenticate(old)).isEmpty();
        assertThat(token.printable()).isEmpty();
    }

    @Test
    void anEmptyVariableDoesNotMakeAnEmptyTokenValid() {
        assertThat(ServerToken.load(Map.of(ServerToken.VARIABLE, ""), state).authenticate(""))
                .isEmpty();
    }

    @Test
    void aTokenThatNoClientCouldSendIsRefusedWithoutBeingShown() {
        assertThatThrownBy(() -> ServerToken.load(Map.of(ServerToken.VARIABLE, "two words"), state))
                .hasMessageContaining("no spaces")
                .hasMessageNotContaining("two words");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            rw-r--r-- | {"version": 1, "token": "secret"} | chmod 600
            rw------- | {"version": 2, "token": "secret"} | newer Bulkhead
            """)
    void anUnusableFileIsRefusedWithTheMend(String mode, String content, String reason) throws IOException {
        Path file = Files.writeString(state.resolve(ServerToken.FILE), content);
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(mode));

        assertThatThrownBy(() -> stored(state)).hasMessageContaining(reason).hasMessageNotContaining("secret");
    }

    @ParameterizedTest
    @ValueSource(strings = {"{\"version\": 1, \"token\": secret}", "{\"version\": 1, \"token\": \"\"}", ""})
    void aDamagedFileIsKeptAsideAndTheServerGetsANewToken(String content) throws IOException {
        Path file = Files.writeString(state.resolve(ServerToken.FILE), content);
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));

        ServerToken token = ServerToken.load(Map.of(), state);

        assertThat(token.printable()).get().asString().startsWith("bh_");
        assertThat(token.authenticate("secret")).isEmpty();
        assertThat(state.resolve(ServerToken.FILE + ".damaged")).hasContent(content);
    }
}
