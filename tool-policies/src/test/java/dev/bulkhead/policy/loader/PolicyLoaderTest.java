package dev.bulkhead.policy.loader;

import static dev.bulkhead.policy.values.ToolName.EXECUTE;
import static dev.bulkhead.policy.values.ToolName.INSTALL_PACKAGE;
import static dev.bulkhead.policy.values.ToolName.READ_FILE;
import static dev.bulkhead.policy.values.ToolName.WRITE_FILE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policies;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.Unsafe;
import dev.bulkhead.policy.mounts.Access;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.policy.values.ToolName;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class PolicyLoaderTest {
    private static final String SAMPLE = """
            version: 1
            defaults:
              limits: {memory: 512MiB, timeout: 90s}
            tools:
              execute:
                egress:
                  allow: ["api.example.org:443"]
            """;

    @Test
    void builtInGivesEachToolItsDefaultRights() {
        Policy policy = PolicyLoader.builtIn();
        assertThat(ToolName.BUILT_IN.stream().map(name -> policy.tool(name).workspace()))
                .containsExactly(Access.READ_WRITE, Access.READ_ONLY, Access.READ_WRITE, Access.NONE);
        assertThat(policy.tools().values()).allSatisfy(tool -> {
            assertThat(tool.egress().allow()).isEmpty();
            assertThat(tool.secrets()).isEmpty();
            assertThat(tool.mounts()).isEmpty();
        });
        assertThat(policy.unsafe()).isEqualTo(new Unsafe(false, false));
    }

    @Test
    void shippedDefaultIsTheBuiltInPolicy() {
        assertThat(PolicyLoader.load("default")).isEqualTo(PolicyLoader.builtIn());
    }

    @Test
    void shippedPoliciesLoadByNameAndGrantNoNetwork() {
        for (String name : PolicyLoader.shippedNames()) {
            Policy policy = PolicyLoader.load(name);
            assertThat(policy.source()).isEqualTo(name);
            assertThat(policy.file()).isEmpty();
            assertThat(policy.tool(EXECUTE).egress().allow()).isEmpty();
        }
        assertThat(PolicyLoader.load("offline").tool(INSTALL_PACKAGE).enabled()).isFalse();
    }

    @Test
    void mapsMergeByKeyAndListsReplace() {
        Policy policy = Policies.load("""
                defaults:
                  limits: {cpus: 2, memory: 2GiB}
                  hide: [a]
                  mounts: [{host: /a, at: /a}]
                tools:
                  execute: {limits: {memory: 256MiB}, mounts: [{host: /b, at: /b}]}
                  write_file: {hide: [b]}
                """);
        Limits limits = policy.tool(EXECUTE).limits();
        assertThat(List.of(limits.cpus(), limits.memory().toString(), limits.processes()))
                .isEqualTo(List.of(2, "256MiB", 512));
        assertThat(policy.tool(EXECUTE).mounts()).extracting(Mount::host).containsExactly(Path.of("/b"));
        assertThat(policy.tool(READ_FILE).mounts().get(0).hide()).hasToString("[a]");
        assertThat(policy.tool(WRITE_FILE).mounts().get(0).hide()).hasToString("[b]");
    }

    @Test
    void sharedGrantsNeverWidenTheReaderOrReachTheInstaller() {
        Policy policy = Policies.load(
                        "defaults: {workspace: read-write, hide: [.env], mounts: [{host: /a, at: /a, access: read-write}]}")
                .withMounts(List.of(Mount.parseFlag("/b:/b:rw")));
        assertThat(policy.tool(EXECUTE).mounts())
                .extracting(Mount::access)
                .containsExactly(Access.READ_WRITE, Access.READ_WRITE);
        assertThat(policy.tool(EXECUTE).mounts().get(1).hiddenBy(List.of(".env")))
                .contains(".env");
        assertThat(policy.tool(READ_FILE).mounts())
                .extracting(Mount::access)
                .containsExactly(Access.READ_ONLY, Access.READ_ONLY);
        assertThat(policy.tool(READ_FILE).workspace()).isEqualTo(Access.READ_ONLY);
        assertThat(policy.tool(INSTALL_PACKAGE).mounts()).isEmpty();
        assertThat(policy.tool(INSTALL_PACKAGE).workspace()).isEqualTo(Access.NONE);
        assertThatThrownBy(() -> policy.withMounts(List.of(Mount.parseFlag("/c:/a"))))
                .isInstanceOf(PolicyException.class)
                .hasMessageContaining("both /a and /c are mounted at /a");
    }

    @Test
    void namedFilesCoverWhatSecretsAndTrustDependOn(@TempDir Path folder) throws IOException {
        Files.writeString(folder.resolve("mint"), "");
        Path file = Files.writeString(folder.resolve("p.yaml"), """
                network: {extra-ca: ca.pem}
                secrets:
                  A: {from-file: keys/a}
                  B: {from-command: [sh, mint, --url, "https://x.test/y"]}
                  C: {from-command: "./later.sh --config='./my conf.py' | ./filter"}
                """);
        assertThat(PolicyLoader.load(file).namedFiles())
                .contains(
                        file,
                        folder.resolve("ca.pem"),
                        folder.resolve("keys/a"),
                        folder.resolve("mint"),
                        folder.resolve("later.sh"),
                        folder.resolve("filter"),
                        Path.of("/bin/sh"))
                .noneMatch(path -> path.toString().contains("x.test") || Files.isDirectory(path));
    }

    @Test
    void anUnknownKeyIsReportedWithFileLineAndNearestKey() {
        assertThatThrownBy(() -> Policies.load(SAMPLE.replace("egress", "egres")))
                .isInstanceOfSatisfying(
                        PolicyException.class, e -> assertThat(e.line()).isEqualTo(6))
                .hasMessageContaining("policy.yaml:6: tools.execute.egres: unknown key. The nearest is 'egress'.");
    }

    static Stream<byte[]> spellings() {
        return Stream.concat(
                Stream.of(
                                "\uFEFF" + SAMPLE,
                                SAMPLE.replace("\n", "\r\n"),
                                SAMPLE.replace("\n", "\r"),
                                SAMPLE.replace("\n", " \t\n"),
                                "---\n" + SAMPLE + "---\n",
                                SAMPLE.replace("512MiB", "512MB"),
                                SAMPLE.replace("512MiB", "512Mi"),
                                SAMPLE.replace("512MiB", "0.5 gb"),
                                SAMPLE.replace("90s", "1m30s"),
                                SAMPLE.replace("api.example.org", "API.Example.ORG."),
                                SAMPLE.replace("api.example.org:443", "https://api.example.org/"))
                        .map(text -> text.getBytes(UTF_8)),
                Stream.of("UTF-16", "UTF-16LE", "UTF-16BE", "x-UTF-16LE-BOM", "UTF-32", "X-UTF-32LE-BOM")
                        .map(name -> SAMPLE.getBytes(Charset.forName(name))));
    }

    @ParameterizedTest
    @MethodSource("spellings")
    void otherWaysToSaveAFileGiveTheSamePolicy(byte[] bytes) {
        assertThat(Policies.load(bytes).tools()).isEqualTo(Policies.load(SAMPLE).tools());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            version: @                                                   | 1 | 2 | not supported by this version
            @: {}                                                        | custom-tools | custom_tools | The nearest is 'custom-tools'
            lifecycle: {pause-after: @}                                  | 5m | 5 | unit
            tools: {sandbox: {actions: [@]}}                             | fork | frok | fork
            packages: {pip: {@}}                                         | registry: "http://r.test/x" | deny: ["a b"] | not a comparison
            packages: {pip: {registry: @}}                               | "https://r.test" | r.test | http:// or https://
            tools: {install_package: {isolation: @}}                     | microvm | process | always has a microVM
            defaults: {template: @}                                      | base | Big | neither a template's name
            defaults: {isolation: process, user: @}                      | sandbox | root | has no root user
            tools: {execute: {isolation: process, sudo: @}}              | false | true | has no root user to become
            tools: {@: {sudo: true}}                                     | execute | read_file | Move it under tools.execute
            defaults: {accelerator: @}                                   | kvm | kmv | The nearest is 'kvm'
            defaults: {@: []}                                            | mounts | secrets | Move it under tools.execute
            defaults: {limits: {memory: @}}                              | 128MiB | 512 | has no unit
            defaults: {limits: {memory: @}}                              | 128MiB | 127MiB | must be from 128MiB
            defaults: {limits: {disk: @}}                                | 64MiB | 99999999999999TiB | too large
            defaults: {limits: {output: @}}                              | 16MiB | 17MiB | from 1KiB to 16MiB
            defaults: {limits: {timeout: @}}                             | 30s | 30 | has no unit
            defaults: {limits: {cpus: @}}                                | 2 | 0.5 | whole number
            defaults: {limits: {cpus: 1, @: 64}}                         | files | cpus | is set twice, first at line 1
            defaults: {limits: @}                                        | {} | [] | must be a map
            defaults: {hide: @}                                          | [.env] | .env | must be a list
            defaults: {hide: [@]}                                        | "*.pem" | *.pem | needs quotes
            defaults: {hide: [@]}                                        | ".env" | \u201C.env\u201D | curly quotes
            defaults: {hide: [@]}                                        | .env | .env\u200B | U+200B
            defaults: {hide: [@]}                                        | a | "!a" | cannot be negated
            defaults: {hide: [@]}                                        | "*.[ch]" | "*.{c,h}" | braces are not expanded
            defaults: {mounts: [{host: a, at: @}]}                       | /usr/src | /usr | the guest's own system
            defaults: {mounts: [{host: a, at: @}]}                       | /procs | /src/../proc/1 | the guest's own system
            defaults: {mounts: [{host: a, at: @}]}                       | /src | src | not an absolute path
            defaults: {mounts: [{host: @, at: /a}]}                      | ~/a | $HOME/a | only a leading ~/
            defaults: {mounts: [{host: a, at: /a}, {host: b, at: @}]}    | /a/b | /a/ | its own place
            tools: {read_file: {workspace: @}}                           | none | read-write | at most read-only
            tools: {read_file: {mounts: [{host: a, at: /a, access: @}]}} | read-only | read-write | at most read-only
            tools: {@: {egress: {}}}                                     | execute | write_file | runs no programs
            tools: {@: {mounts: []}}                                     | execute | install_package | only the package cache
            tools: {execute: {enabled: @}}                               | false | nope | true or false
            tools: {execute: {egress: {allow: [@]}}}                     | "*.a.test" | "a*.test" | whole first label
            tools: {execute: {egress: {allow: [@]}}}                     | "https://a.test" | "https://a.test/v1" | has a path
            tools: {execute: {egress: {allow: [@]}}}                     | 10.0.0.0/8 | 10.0.0.1/8 | Write 10.0.0.0/8
            tools: {execute: {egress: {allow: [@]}}}                     | 10.0.0.1 | 010.0.0.1 | leading zeros
            tools: {execute: {egress: {allow: [@]}}}                     | "a.test:65535" | "a.test:65536" | not a port
            tools: {execute: {egress: {deny: [{host: a, methods: @}]}}}  | [delete] | [DELTE] | The nearest is 'DELETE'
            tools: {execute: {egress: {allow: [{host: a, paths: @}]}}}   | [/a] | [] | is empty
            network: {hosts: {a.test: @}}                                | "::1" | b.test | not an IP address
            network: {proxy: @}                                          | "http://p.test:3128" | "http://u:pw@p.test" | credentials
            secrets: {A: {from-env: @}}                                  | X | $X | with no $
            secrets: {A: {from-env: X, @}}                               | query: true | from-file: f | exactly one of
            secrets: {A: {@: x, lifetime: 5m}}                           | from-command | from-env | only to from-command
            secrets: {A: {from-env: X, hosts: [@]}}                      | "*.a.test" | "*" | any host
            secrets: {A: {from-env: X, hosts: [a], inject: @}}           | placeholder | env | cannot be enforced
            {secrets: {A: {from-env: X, @}}, tools: {execute: {secrets: [A]}}} | inject: env | query: no | has no hosts
            {secrets: {AB: {from-env: X, hosts: [a]}}, tools: {execute: {secrets: [@]}}} | AB | A | The nearest is 'AB'
            """)
    void aMistakeIsRefusedWithItsReasonAndItsTwinLoads(String template, String good, String bad, String reason) {
        assertThat(Policies.load(template.replace("@", good)).file()).isPresent();
        assertThatThrownBy(() -> Policies.load(template.replace("@", bad)))
                .isInstanceOf(PolicyException.class)
                .hasMessageContaining("policy.yaml:1: ")
                .hasMessageContaining(reason);
    }

    @Test
    void damagedFilesAreRefusedWithTheCause() {
        assertThatThrownBy(() -> Policies.load(SAMPLE.replace("  limits", "\tlimits")))
                .hasMessageContaining(":3: is indented with a tab");
        assertThatThrownBy(() -> Policies.load(SAMPLE + "---\nversion: 1"))
                .hasMessageContaining("second YAML document");
        assertThatThrownBy(() -> Policies.load(SAMPLE.replace("]", ""))).hasMessageContaining(":7: is not valid YAML");
        assertThatThrownBy(() -> Policies.load("version: 1\n# caf\u00e9\n".getBytes(ISO_8859_1)))
                .hasMessageContaining(":2: is not valid UTF-8");
        assertThatThrownBy(() -> Policies.load("")).hasMessageContaining("no settings");
        assertThatThrownBy(() -> Policies.load("[".repeat(5000))).isInstanceOf(PolicyException.class);
        assertThatThrownBy(() -> Policies.load("#".repeat(2 << 20))).hasMessageContaining("larger than 1MiB");
        assertThatThrownBy(() -> PolicyLoader.load("ofline")).hasMessageContainingAll("no such file", "offline");
    }
}
