package dev.bulkhead.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.server.auth.ServerToken;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientConfigTest {
    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    private int run(String... arguments) {
        return Main.commandLine(new Wiring())
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(arguments);
    }

    private JsonNode printed() throws IOException {
        return new ObjectMapper().readTree(out.toString());
    }

    @ParameterizedTest
    @CsvSource({"claude-code, mcpServers", "claude-desktop, mcpServers", "cursor, mcpServers", "vscode, servers"})
    void stdioSettingsCarryTheCommonFlagsWithAbsolutePaths(String client, String key) throws IOException {
        assertThat(run("client-config", client, "--policy", "offline", "--state-dir", "state", "--mount", "src:/src"))
                .isZero();

        Path here = Path.of("").toAbsolutePath();
        assertThat(printed().at("/" + key + "/bulkhead/args"))
                .map(JsonNode::asText)
                .containsExactly(
                        "stdio",
                        "--policy",
                        "offline",
                        "--state-dir",
                        here + "/state",
                        "--mount",
                        here + "/src:/src:ro");
    }

    @Test
    void codexGetsTomlWithItsStringsEscaped() {
        assertThat(Client.CODEX.overStdio("/my \"tools\"/bulkhead", List.of("stdio", "a\\b")))
                .contains(
                        "[mcp_servers.bulkhead]\n",
                        "command = \"/my \\\"tools\\\"/bulkhead\"\n",
                        "args = [\"stdio\", \"a\\\\b\"]\n");
    }

    @Test
    void httpSettingsCarryTheTokenThatServeWillUse(@TempDir Path state) throws IOException {
        assertThat(run("client-config", "cursor", "--http", "--state-dir", state.toString()))
                .isZero();

        String token = ServerToken.load(System.getenv(), state).printable().orElse("${env:BULKHEAD_TOKEN}");
        JsonNode server = printed().at("/mcpServers/bulkhead");
        assertThat(server.path("url").asText()).isEqualTo("http://127.0.0.1:7411/mcp");
        assertThat(server.at("/headers/Authorization").asText()).isEqualTo("Bearer " + token);
    }

    @ParameterizedTest
    @CsvSource({
        "claude-code, ${BULKHEAD_TOKEN}",
        "cursor, ${env:BULKHEAD_TOKEN}",
        "vscode, ${env:BULKHEAD_TOKEN}",
        "codex, bearer_token_env_var"
    })
    void aTokenFromTheEnvironmentIsNamedInEachClientsOwnWay(String client, String reference) {
        assertThat(Client.named(client).overHttp("http://localhost/mcp", Optional.empty()))
                .contains(reference);
    }

    @ParameterizedTest
    @CsvSource({
        "emacs, 'claude-code, claude-desktop, cursor, vscode, codex'",
        "cursor --mount src, HOST:GUEST",
        "cursor --policy missing.yaml, no such file",
        "cursor --http --mount src:/src, bulkhead serve",
        "cursor --url localhost, --url takes an address",
        "claude-desktop --http, only stdio",
        "cursor --htp, --http"
    })
    void aMistakeIsNamedAndNothingIsPrinted(String arguments, String reason, @TempDir Path state) {
        assertThat(run(("client-config --state-dir " + state + " " + arguments).split(" ")))
                .isNotZero();

        assertThat(err.toString()).contains(reason).doesNotContain("Exception");
        assertThat(out.toString()).isEmpty();
    }

    @Test
    void versionNamesTheBuild() {
        assertThat(run("--version")).isZero();

        assertThat(out.toString()).matches("bulkhead \\d+\\.\\d+\\.\\d+\\S*\n");
    }
}
