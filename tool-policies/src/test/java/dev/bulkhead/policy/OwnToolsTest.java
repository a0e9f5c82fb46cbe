package dev.bulkhead.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.mounts.Access;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.policy.values.ToolName;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OwnToolsTest {
    private static final ToolName TOOL = new ToolName("t");
    private static final ToolName SERVER = new ToolName("s");

    private static Policy custom(String rest) {
        return Policies.load("custom-tools: {t: {description: d, " + rest + "}}");
    }

    @Test
    void theyInheritLimitsButNoFiles() {
        Policy policy = Policies.load("""
                defaults: {workspace: read-write, limits: {cpus: 3}, hide: [.env], mounts: [{host: /a, at: /a}]}
                custom-tools: {t: {description: d, run: [date]}}
                servers: {s: {run: [serve], workspace: read-only, mounts: [{host: /c, at: /c}]}}
                """).withMounts(List.of(Mount.parseFlag("/b:/b:rw")));
        assertThat(policy.tool(TOOL).workspace()).isEqualTo(Access.NONE);
        assertThat(policy.tool(TOOL).mounts()).isEmpty();
        assertThat(policy.tool(TOOL).limits().cpus()).isEqualTo(3);
        assertThat(policy.tool(SERVER).workspace()).isEqualTo(Access.READ_ONLY);
        assertThat(policy.tool(SERVER).mounts()).extracting(Mount::host).containsExactly(Path.of("/c"));
        assertThat(policy.tool(SERVER).mounts().get(0).hide()).hasToString("[.env]");
    }

    @Test
    void approvalAndTheAllowListGoByTheNamesThatClientsSee() {
        Policy policy = PolicyLoader.load(Path.of("src/test/resources/every-key.yaml"));
        assertThat(Stream.of("execute", "sandbox", "job", "report", "tracker_close_issue", "tracker_get_issue")
                        .filter(policy::needsApproval))
                .containsExactly("sandbox", "report", "tracker_close_issue");
        HostedServer tracker = policy.servers().values().iterator().next();
        assertThat(Stream.of("get_issue", "delete_issue", "other").filter(tracker::allows))
                .containsExactly("get_issue");
        assertThat(policy.tool(tracker.name()).secrets())
                .extracting(Secret::name)
                .containsExactly("API_TOKEN");
        assertThat(Policies.load("tools: {execute: {approve: true}}").needsApproval("execute"))
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            custom-tools: {@: {description: d, run: [a]}}                           | jobs | job | a built-in tool has this name
            custom-tools: {@: {description: d, run: [a]}}                           | a-b | a.b | letters, digits
            servers: {@: {run: [a]}}                                                | reader | read | mistaken for read_file
            servers: {a: {run: [a]}, @: {run: [a]}}                                 | a-b | a_b | mistaken for a_b
            {servers: {a: {run: [a]}}, custom-tools: {@: {description: d, run: [a]}}} | ab | a_b | mistaken for a_b
            {servers: {a: {run: [a]}}, custom-tools: {@: {description: d, run: [a]}}} | b | a | has this name too
            servers: {s: {run: @}}                                                  | [a, b] | a b | No shell reads it
            servers: {s: {run: [a], packages: @}}                                   | {npm: [a]} | [a] | from pip, npm or apt
            servers: {s: {run: [a], packages: {pip: [@]}}}                          | a==1 | "a b" | servers.s.packages.pip[0]
            servers: {s: {run: [a], env: {A: @}}}                                   | "" | {secret: B} | there is no secret
            servers: {s: {run: [node, /workspace/s.js], workspace: @}}              | none | read-only | the model could replace it
            servers: {s: {run: [@], workspace: rw, cwd: /workspace}}                | serve | ./serve | the model could replace it
            servers: {s: {run: [node, @], workspace: rw, cwd: /tmp}}                | /opt/s.js | -e, x | loads code from /tmp
            servers: {s: {run: [a], workspace: rw, env: {@: "/opt:/tmp/x"}}}        | DATA | PYTHONPATH | loads code from /tmp/x
            servers: {s: {run: [env, A=b, sh, /t/s], mounts: [{host: /h, at: /t, access: @}]}} | ro | rw | s can write /h
            """)
    void aMistakeIsRefusedAndItsTwinLoads(String template, String good, String bad, String reason) {
        assertThat(Policies.load(template.replace("@", good)).tools()).hasSizeGreaterThan(4);
        assertThatThrownBy(() -> Policies.load(template.replace("@", bad)))
                .isInstanceOf(PolicyException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void aFolderOfCodeMayLieInAWritableMountButNotBeOne() {
        Policy policy = custom("run: [python3, /tools/a.py], mounts: [{host: /p/tools, at: /tools}]");
        Explanation inside = Explanation.of(policy.withMounts(List.of(Mount.parseFlag("/p:/src:rw"))));
        assertThat(inside.mayWrite(ToolName.EXECUTE, GuestPath.parse("/src/a.py"))
                        .allowed())
                .isTrue();
        assertThat(inside.mayWrite(ToolName.EXECUTE, GuestPath.parse("/src/tools/json.py"))
                        .text())
                .contains("No", "code of a custom tool");
        assertThatThrownBy(() -> policy.withMounts(List.of(Mount.parseFlag("/p/tools:/src:rw"))))
                .hasMessageContaining("execute can write /p/tools");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "X",
                "sh, -c, X",
                "/bin/bash, -euo, pipefail, -c, X",
                "bash, -c, --, X",
                "bash, X",
                "python3, X",
                "python3, -W, ignore, -c, X",
                "python3.13, -um, X",
                "node, -e, a, -e, X",
                "node, -e, a, '--require={x}'",
                "env, A=b, X",
                "timeout, -k, 1, 5, sh, -c, X",
                "perl, -ne, X",
                "awk, -F, ':', X",
                "npx, -y, X",
                "uv, run, X"
            })
    void aValueCannotBeTheProgramOrItsCode(String run) {
        assertThatThrownBy(() -> custom("arguments: {x: {}}, run: [" + run.replace("X", "'{x}'") + "]"))
                .hasMessageContaining("would be the program, its code");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "cat, X",
                "sh, -c, 'echo ${x} $1', sh, X",
                "python3, -c, pass, X",
                "python3, /t/a.py, -c, X",
                "node, -e, a, X",
                "node, -e, a, --, '--name={x}'",
                "timeout, 5, cat, X",
                "awk, '{ x }', X",
                "grep, -e, X"
            })
    void aValueCanFollowThem(String run) {
        assertThat(custom("arguments: {x: {}}, run: [" + run.replace("X", "'{x}'") + "]")
                        .customTools())
                .hasSize(1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            arguments: {x: {}}, run: [a, @]                                  | "{x}" | {x} | needs quotes
            arguments: {xy: {}}, run: [a, "{xy}", @]                         | "{}" | "{x}" | The nearest is 'xy'
            arguments: {x: {}}, run: [a, @]                                  | "--b={x}" | "b {x}" | never pasted
            arguments: {x: {}}, run: [a], stdin: @                           | json | none | never reaches the program
            arguments: {x: {required: false@}}, run: [a, "{x}", b]           | `, flag: -n` | `` | take its place
            arguments: {x: {@}}, run: [node, -e, a, "{x}"]                   | `` | flag: --require | interpreter's option
            arguments: {@: {}}, run: [a], stdin: json                        | box | sandbox | already has this argument
            arguments: {x: {type: @, minimum: 1}}, run: [a, "{x}"]           | number | string | only to numbers
            arguments: {x: {enum: [a, b], default: @}}, run: [a, "{x}"]      | a | c | must be one of [a, b]
            arguments: {x: {type: integer, minimum: 2, maximum: @}}, run: [a, "{x}"] | 2 | 1 | below the minimum
            arguments: {x: {pattern: @}}, run: [a, "{x}"]                    | "(a)" | "(a" | Unclosed group
            """)
    void aMisplacedArgumentIsRefusedAndItsTwinLoads(String template, String good, String bad, String reason) {
        assertThat(custom(template.replace("@", good)).customTools()).hasSize(1);
        assertThatThrownBy(() -> custom(template.replace("@", bad))).hasMessageContaining(reason);
    }

    @Test
    void doubtfulEntriesAreWarnedOf() {
        Policy policy = Policies.load("""
                packages: {pip: {deny: [bad]}}
                custom-tools:
                  t:
                    description: d
                    arguments: {x: {may-start-with: "-"}}
                    run: [git, log, --, "{x}"]
                    packages: {pip: [good, bad]}
                    workspace: read-only
                    cwd: /workspace
                """);
        assertThat(Explanation.of(policy).warnings())
                .satisfiesExactly(
                        warning -> assertThat(warning).contains("'bad', which will not be installed"),
                        warning -> assertThat(warning).startsWith("custom-tools.t.cwd is /workspace"),
                        warning -> assertThat(warning).contains("arguments.x may start with -"));
    }
}
