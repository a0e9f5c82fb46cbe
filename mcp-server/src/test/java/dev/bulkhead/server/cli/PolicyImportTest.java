package dev.bulkhead.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.server.cli.common.ServerFactory;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyImportTest {
    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    @TempDir
    Path folder;

    private int run(String name, String settings, String... flags) throws IOException {
        Path file = folder.resolve(name);
        Files.createDirectories(file.getParent());
        Files.writeString(file, settings);
        return Main.commandLine(new ServerFactory())
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(Stream.concat(Stream.of("policy", "import", file.toString()), Stream.of(flags))
                        .toArray(String[]::new));
    }

    private Policy load(String yaml) throws IOException {
        return PolicyLoader.load(Files.writeString(folder.resolve("policy.yaml"), yaml));
    }

    private Policy imported(String name, String settings) throws IOException {
        assertThat(run(name, settings)).as(err + "\n" + out).isZero();
        return load(out.toString());
    }

    /** The settings of one server, named s. In the line, ^ stands for a space within a word. */
    private static String settings(String line) throws IOException {
        List<String> words =
                Stream.of(line.split(" +")).map(word -> word.replace('^', ' ')).toList();
        return new ObjectMapper()
                .writeValueAsString(Map.of(
                        "mcpServers",
                        Map.of("s", Map.of("command", words.get(0), "args", words.subList(1, words.size())))));
    }

    private static HostedServer server(Policy policy, String name) {
        return policy.servers().get(new ToolName(name));
    }

    private static Secret.Source source(Policy policy, String server, String variable) {
        String name = server(policy, server).program().secretVariables().get(variable);
        return policy.secrets().stream()
                .filter(secret -> secret.name().equals(name))
                .findFirst()
                .orElseThrow()
                .source();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            npx -y @scope/files@1.2 /data                  | {NPM=[@scope/files@1.2]} | npx --offline -- @scope/files /data
            cmd /c npx.cmd --yes tool@latest --port 80     | {NPM=[tool@latest]}      | npx --offline -- tool --port 80
            /opt/bin/bunx --bun tool                       | {NPM=[tool]}             | npx --offline -- tool
            pnpm dlx --package=kit -p other serve true     | {NPM=[kit, other]}       | serve true
            npm exec -- tool --level=2                     | {NPM=[tool]}             | npx --offline -- tool --level=2
            uvx fetcher@1.0 --url https://example.org/a    | {PIP=[fetcher==1.0]}     | fetcher --url https://example.org/a
            uvx --python 3.12 --from kit[cli]>=2 --with x serve | {PIP=[kit[cli]>=2, x]} | serve
            uv tool run fetcher@latest -t stdio            | {PIP=[fetcher]}          | fetcher -t stdio
            pipx run --spec kit==1 serve                   | {PIP=[kit==1]}           | serve
            python3.12 -u -m time_server.main --zone=UTC   | {PIP=[time-server]}      | python3 -m time_server.main --zone=UTC
            node /srv/app/index.js                         | {}                       | node /srv/app/index.js
            """)
    void aLaunchersLineBecomesPackagesAndAProgramWithNoRights(String line, String packages, String run)
            throws IOException {
        Policy policy = imported("mcp.json", settings(line));

        assertThat(server(policy, "s").program().packages()).hasToString(packages);
        assertThat(server(policy, "s").program().run()).containsExactly(run.split(" "));
        ToolPolicy rights = policy.tool(new ToolName("s"));
        assertThat(rights.enabled()).isEqualTo(!packages.equals("{}"));
        assertThat(rights.egress().allow()).isEmpty();
        assertThat(rights.mounts()).isEmpty();
        assertThat(rights.workspace().canRead()).isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --api-key hush                              | --api-key "$S_API_KEY"
            --access-token=hush --name it               | --access-token="$S_ACCESS_TOKEN" --name it
            -p hush /my^files                           | -p "$S_P" '/my files'
            API_SECRET=hush                             | API_SECRET="$S_API_SECRET"
            --header X-Id=hush                          | --header "$S_HEADER"
            postgresql://me:hush@db.test/app            | "$S_ARGUMENT_1"
            https://example.org/?k=hush                 | "$S_ARGUMENT_1"
            https://example.org/hush4a7Fq81LmZ0xWp/mcp  | "$S_ARGUMENT_1"
            --config {"a":"hush"}                       | --config "$S_CONFIG"
            Bearer^hush                                 | "$S_ARGUMENT_1"
            me:hush                                     | "$S_ARGUMENT_1"
            sk-hush                                     | "$S_ARGUMENT_1"
            hushAbc==                                   | "$S_ARGUMENT_1"
            -phush1                                     | "$S_ARGUMENT_1"
            """)
    void aTokenAmongTheArgumentsBecomesASecret(String arguments, String inShell) throws IOException {
        Policy policy = imported("mcp.json", settings("uvx tool " + arguments));

        assertThat(out + " " + err).doesNotContain("hush");
        assertThat(server(policy, "s").program().run()).containsExactly("sh", "-c", "exec tool " + inShell);
        assertThat(policy.tool(new ToolName("s")).secrets())
                .singleElement()
                .satisfies(secret -> assertThat(inShell).contains("$" + secret.name() + "\""));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            docker run -e TOKEN=hush image                  | runs a container
            npx mcp-remote https://example.org/hush         | remote server
            uvx --from git+https://hush@example.org/a serve | from a repository
            npx --registry=https://hush@example.org tool    | has --registry
            /usr/local/bin/server --token hush              | a program of this host
            /opt/bulkhead/bulkhead stdio                    | Bulkhead itself
            npx -y                                          | names no server
            """)
    void whatCannotBeHostedIsSkippedWithTheReason(String line, String reason) throws IOException {
        assertThat(run("mcp.json", settings(line))).isEqualTo(1);

        assertThat(out.toString()).contains("# Skipped s: ", reason).doesNotContain("hush");
        assertThat(load(out.toString()).servers()).isEmpty();
    }

    @Test
    void eachServerGetsItsOwnValuesByReferenceAndNoneIsPrinted() throws IOException {
        Policy policy = imported("claude.json", """
                {"mcpServers": {
                  "one": {"command": "npx", "args": ["a", "hush-1"], "env": {"TOKEN": "hush-1", "PATH": "/hush", "EMPTY": ""}},
                  "two": {"command": "env", "args": ["TOKEN=hush-2", "npx", "b"], "env": {"KEY": "${MY_KEY:-hush}"}},
                  "far\\nversion: 2": {"url": "https://example.org/mcp", "headers": {"Authorization": "hush"}}},
                 "projects": {"/srv/app": {"mcpServers": {"one": {"command": "uvx c"}, "read": {"command": "uvx d"},
                  "9_lives": {"command": "uvx e"}}}}}
                """);

        assertThat(out + " " + err).doesNotContain("hush").contains("Skipped far?version", "5 of 6", "TWO_TOKEN");
        assertThat(policy.servers().keySet())
                .extracting(ToolName::id)
                .containsExactly("one", "two", "one-2", "read-2", "server-9-lives");
        assertThat(source(policy, "one", "TOKEN")).isEqualTo(new Secret.FromEnv("TOKEN"));
        assertThat(source(policy, "two", "TOKEN")).isEqualTo(new Secret.FromEnv("TWO_TOKEN"));
        assertThat(source(policy, "two", "KEY")).isEqualTo(new Secret.FromEnv("MY_KEY"));
        assertThat(server(policy, "one").program().environment()).isEqualTo(Map.of("EMPTY", ""));
        assertThat(policy.tool(new ToolName("one-2")).secrets()).isEmpty();
    }

    @Test
    void vsCodesCommentsInputsAndFoldersAreUnderstoodAndTheHintsLoad() throws IOException {
        Policy policy = imported(".vscode/mcp.json", """
                { // a comment
                  "inputs": [{"type": "promptString", "id": "api-key", "password": true}],
                  "servers": {"docs": {"type": "stdio", "command": "npx", "args": ["docs", "/srv/docs"],
                    "env": {"KEY": "${input:api-key}", "OTHER": "${env:MINE}",},},
                    "here": {"command": "uvx", "args": ["here", "${workspaceFolder}/src"], "disabled": true}},
                }""");

        assertThat(source(policy, "docs", "KEY")).isEqualTo(new Secret.FromEnv("KEY"));
        assertThat(source(policy, "docs", "OTHER")).isEqualTo(new Secret.FromEnv("MINE"));
        assertThat(server(policy, "here").program().run()).endsWith(folder + "/src");
        assertThat(policy.tool(new ToolName("here")).enabled()).isFalse();
        ToolPolicy widened = load(out.toString()
                        .replaceFirst("(?s)  here:.*", "")
                        .replaceAll("# (mounts|  -|egress)", "$1"))
                .tool(new ToolName("docs"));
        assertThat(widened.mounts())
                .singleElement()
                .satisfies(mount -> assertThat(mount.at()).hasToString("/srv/docs"));
        assertThat(widened.egress().allow()).hasSize(1);
    }

    @Test
    void codexsTomlKeepsItsListsOfTools() throws IOException {
        assertThat(run("config.toml", """
                [mcp_servers.docs]
                command = "uvx"
                args = ["docs"]
                env_vars = ["SHARED"]
                enabled_tools = ["open", "search"]
                disabled_tools = ["search"]
                [mcp_servers.docs.env]
                KEY = "hush"
                """, "--json")).isZero();

        var result = new ObjectMapper().readTree(out.toString());
        HostedServer docs = server(load(result.path("policy").asText()), "docs");
        assertThat(Stream.of("open", "search", "other").filter(docs::allows)).containsExactly("open");
        assertThat(result.path("variables")).hasToString("[\"SHARED\",\"KEY\"]");
        assertThat(out.toString()).doesNotContain("hush");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a.json | {"mcpServers": hush} | is not valid JSON at line 1
            a.toml | key = hush           | is not valid TOML
            a.json | {"other": "hush"}    | lists no servers
            a.json | ''                   | lists no servers
            """)
    void aFileThatCannotBeUsedIsRefusedWithoutBeingQuoted(String name, String text, String reason) throws IOException {
        assertThat(run(name, text)).isEqualTo(1);

        assertThat(err.toString()).contains(reason).doesNotContain("hush");
        assertThat(out.toString()).isEmpty();
    }
}
