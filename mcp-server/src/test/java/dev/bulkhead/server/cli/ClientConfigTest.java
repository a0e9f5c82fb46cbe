package dev.bulkhead.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.toml.TomlMapper;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.server.auth.ServerToken;
import dev.bulkhead.server.cli.common.ServerFactory;
import dev.bulkhead.server.cli.serve.KnownClient;
import dev.bulkhead.server.cli.serve.ServerVariables;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientConfigTest {
    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    private int run(String... arguments) {
        return Main.commandLine(new ServerFactory())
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
        assertThat(KnownClient.CODEX.overStdio(
                        "/my \"tools\"/bulkhead",
                        List.of("stdio", "a\\b"),
                        ServerVariables.of(PolicyLoader.builtIn(), Map.of())))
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
        assertThat(KnownClient.named(client).overHttp("http://localhost/mcp", Optional.empty()))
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

    private static String settings(KnownClient client, Path folder) throws IOException {
        Files.writeString(folder.resolve("t.yaml"), "{image: registry.test/app, login-from-env: LOGIN}");
        Path policy = Files.writeString(
                folder.resolve("p.yaml"), "{secrets: {KEY: {from-env: MY_KEY}}, defaults: {template: ./t.yaml}}");
        Map<String, String> environment = Map.of(
                "MY_KEY", "hunter2", "XDG_STATE_HOME", "/state", "PIP_INDEX_URL", "https://me:hunter2@pip.test/simple");
        String settings = client.overStdio(
                "bulkhead", List.of("stdio"), ServerVariables.of(PolicyLoader.load(policy), environment));
        assertThat(settings).doesNotContain("hunter2");
        return settings;
    }

    @Test
    void codexIsToldEveryVariableToPassOn(@TempDir Path folder) throws IOException {
        assertThat(new TomlMapper()
                        .readTree(settings(KnownClient.CODEX, folder))
                        .at("/mcp_servers/bulkhead/env_vars"))
                .map(JsonNode::asText)
                .contains("MY_KEY", "LOGIN", "XDG_STATE_HOME", "XDG_CACHE_HOME", "PIP_INDEX_URL")
                .doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @CsvSource({
        "cursor, ${env:MY_KEY}, ${env:XDG_STATE_HOME}",
        "claude-code, ${MY_KEY:-}, ''",
        "claude-desktop, '', /state"
    })
    void otherClientsGetTheVariablesInTheirOwnWay(String client, String secret, String state, @TempDir Path folder)
            throws IOException {
        JsonNode env = new ObjectMapper()
                .readTree(settings(KnownClient.named(client), folder))
                .at("/mcpServers/bulkhead/env");

        assertThat(env.path("MY_KEY").asText()).isEqualTo(secret);
        assertThat(env.path("XDG_STATE_HOME").asText()).isEqualTo(state);
        assertThat(env.has("XDG_CACHE_HOME")).isFalse();
    }

    @Test
    void aSecretThatCannotReachTheServerIsWarnedOf(@TempDir Path folder) throws IOException {
        String policy = Files.writeString(folder.resolve("p.yaml"), "secrets: {KEY: {from-env: BULKHEAD_TEST_UNSET}}")
                .toString();

        assertThat(run("client-config", "claude-desktop", "--policy", policy)).isZero();
        assertThat(run("policy", "check", policy, "--state-dir", folder + "/state"))
                .isZero();

        assertThat(err.toString()).contains("does not pass on BULKHEAD_TEST_UNSET", "from-file");
        assertThat(out.toString()).contains("BULKHEAD_TEST_UNSET, which is not set", "No tool gets the secret KEY");
    }

    @ParameterizedTest
    @CsvSource({"setup.py, ''", "Makefile, c", "Makefile go.mod, go", "build.gradle.kts, java", "Cargo.toml, rust"})
    void aProjectIsPutUnderReviewWithTheToolchainOfItsFiles(String files, String toolchain, @TempDir Path project)
            throws IOException {
        for (String file : files.split(" ", -1)) {
            Files.createFile(project.resolve(file));
        }
        assertThat(run("client-config", "cursor", "--project", project.toString()))
                .isZero();

        assertThat(arguments())
                .isEqualTo("stdio --policy coding-agent --mount " + project + ":/workspace:review"
                        + (toolchain.isEmpty() ? "" : " --toolchain " + toolchain));
    }

    private String arguments() throws IOException {
        List<String> words = new ArrayList<>();
        printed().at("/mcpServers/bulkhead/args").forEach(word -> words.add(word.asText()));
        return String.join(" ", words);
    }

    @Test
    void aProjectTakesTheFlagsThatAreGivenAndMustBeAFolder(@TempDir Path project) throws IOException {
        Path file = Files.createFile(project.resolve("go.mod"));
        run("client-config", "cursor", "--project", project.toString(), "--policy", "offline", "--toolchain", "c");
        assertThat(arguments()).contains("--policy offline").endsWith("--toolchain c");

        assertThat(run("client-config", "cursor", "--project", file.toString())).isNotZero();
        assertThat(run("client-config", "cursor", "--project", project.toString(), "--http"))
                .isNotZero();
        assertThat(err.toString()).contains("is not a folder", "the server sets the policy");
    }

    @Test
    void plainSettingsOfferTheProjectFlag() {
        run("client-config", "cursor");
        assertThat(err.toString()).contains("bulkhead client-config cursor --project .");
    }

    @Test
    void theCodingAgentPolicyGrantsItsCommentedSettingsOnlyOnceTheyAreTakenIn(@TempDir Path folder) throws IOException {
        assertThat(run("policy", "show", "coding-agent")).isZero();
        String edited = out.toString().replaceAll("(?m)# (packages|sudo|egress):", "$1:");
        Policy widened = PolicyLoader.load(Files.writeString(folder.resolve("own.yaml"), edited));
        Policy shipped = PolicyLoader.load("coding-agent");
        String repository = "https://git.example.org/team/app.git/";

        assertThat(shipped.tools().values())
                .allMatch(
                        tool -> tool.mounts().isEmpty() && tool.egress().allow().isEmpty());
        assertThat(shipped.tool(ToolName.EXECUTE).sudo()).isFalse();
        assertThat(shipped.packages(PackageManager.GO).isOn()).isFalse();
        assertThat(widened.packages(PackageManager.GO).isOn()).isTrue();
        Explanation rules = Explanation.of(widened);
        assertThat(rules.mayRequest(ToolName.EXECUTE, "GET", repository + "info/refs")
                        .allowed())
                .isTrue();
        assertThat(rules.mayRequest(ToolName.EXECUTE, "POST", repository + "git-upload-pack")
                        .allowed())
                .isTrue();
        assertThat(rules.mayRequest(ToolName.EXECUTE, "POST", repository + "git-receive-pack")
                        .allowed())
                .isFalse();
        assertThat(run("policy", "show", "coding")).isNotZero();
    }
}
