package dev.bulkhead.server.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.cli.serve.ListenFlags;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class AccessCommandsTest {
    @TempDir
    Path state;

    private record Ran(int exitCode, String out, String err) {}

    private Ran run(String line) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int exitCode = Main.commandLine(new ServerFactory())
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute((line + " --state-dir " + state).split(" "));
        return new Ran(exitCode, out.toString(), err.toString());
    }

    private JsonNode json(String line) throws IOException {
        return new ObjectMapper().readTree(run(line + " --json").out());
    }

    private static ListenFlags listen(String line) {
        return CommandLine.populateCommand(new ListenFlags(), line.split(" "));
    }

    @Test
    void aTokenIsPrintedOnceThenListedAndRevokedByItsId() throws IOException {
        String token = run("token create --tenant red --user one --role auditor --expires 2h")
                .out();
        JsonNode lasting = json("token create --user two --expires never");
        assertThat(token).matches("bh_\\S+\n");
        assertThat(lasting.path("token").asText()).contains(lasting.path("id").asText());

        JsonNode listed = json("token list --tenant red").path("tokens");
        assertThat(listed).hasSize(1);
        assertThat(Duration.between(
                        Instant.parse(listed.at("/0/created").asText()),
                        Instant.parse(listed.at("/0/expires").asText())))
                .hasHours(2);
        assertThat(run("token revoke " + listed.at("/0/id").asText()).out()).contains("Revoked", "user one");

        assertThat(run("token list").out())
                .containsPattern("red +one +auditor +revoked")
                .containsPattern("default +two +user +active .* never")
                .doesNotContain("bh_");
    }

    @Test
    void aTokenForATenantThatThePolicyDoesNotListComesWithAWarning() throws IOException {
        Path policy = Files.writeString(state.resolve("p.yaml"), "tenants: {Red: {policy: offline}}");
        String create = "token create --user one --policy " + policy + " --tenant ";
        assertThat(run(create + "red").err()).contains("gets the server's own policy");
        assertThat(run(create + "Red").err()).doesNotContain("Warning");
    }

    @ParameterizedTest
    @CsvSource({
        "token create, --user",
        "token create --user one --tenant local, without HTTP",
        "token create --user one --role root, 'user, auditor or operator'",
        "token create --user one --expires 30, has no unit",
        "token create --user one --expires 0s, above 0",
        "token revoke 0123456789ab, no such token",
        "serve --port 0 --tls-cert cert.pem, both --tls-cert and --tls-key",
        "serve --port 0 --stop-timeout 5, --stop-timeout",
        "serve --port 0 --oauth-scope run, --oauth-issuer",
        "serve --port 0 --oauth-issuer http://login.corp.test, needs https",
        "serve --port 0 --oauth-issuer https://login.corp.test, --public-url",
        "serve --port 0 --oauth-issuer https://login.corp.test --oauth-audience any, --oauth-audience",
        "serve --port 0 --public-url https://corp.test/bulkhead, takes no path",
        "client-config cursor --oauth --token-from-env, not both"
    })
    void aMistakeIsNamedAndNothingIsPrinted(String line, String reason) {
        Ran ran = run(line);

        assertThat(ran.exitCode()).isNotZero();
        assertThat(ran.err()).contains(reason).doesNotContain("Exception");
        assertThat(ran.out()).isEmpty();
    }

    @Test
    void plainHttpBeyondLoopbackTakesAFlag() {
        assertThatThrownBy(() -> listen("--host 0.0.0.0").tls()).hasMessageContaining("--insecure-http");
        assertThatThrownBy(() -> listen("--host ::").tls()).hasMessageContaining("--tls-cert");
        assertThat(listen("--host 0.0.0.0 --insecure-http").tls()).isEmpty();
        assertThat(listen("--host ::1").tls()).isEmpty();
    }

    @Test
    void thePublicAddressIsWrittenAsClientsWriteItAndIsAnAllowedHost() {
        ListenFlags flags = listen("--public-url https://MCP.corp.test:443/mcp");

        assertThat(flags.origin(Optional.empty(), 1)).hasToString("https://mcp.corp.test");
        assertThat(flags.otherNames(Optional.empty())).containsExactly("mcp.corp.test");
    }

    @Test
    void aTeamsClientSettingsHoldNoToken() {
        assertThat(run("client-config vscode --url https://corp.test/mcp --oauth")
                        .out())
                .contains("https://corp.test/mcp")
                .doesNotContain("Authorization");
        assertThat(run("client-config claude-code --token-from-env").out()).contains("Bearer ${BULKHEAD_TOKEN}");
        assertThat(run("client-config codex --url http://corp.test/mcp --oauth").err())
                .contains("plain HTTP");
        assertThat(state).isEmptyDirectory();
    }
}
