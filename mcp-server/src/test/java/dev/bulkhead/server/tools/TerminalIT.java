package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** {@code execute} with {@code terminal: true}. The contract suite has the part that depends on the back end. */
class TerminalIT extends SharedRig {
    private static final String SECRET = "terminal-secret-5f1c9a7e";

    private String job = "";

    @Override
    protected void configure() throws Exception {
        rig.env("MY_TOKEN", SECRET).policy("secrets: {TOKEN: {from-env: MY_TOKEN, hosts: [api.test]}}");
    }

    /** Returns what has been shown by the time that the program waits or has ended. */
    private String start(String code, Object... pairs) {
        Map<String, Object> arguments = Rig.arguments(pairs);
        arguments.put("timeout_seconds", ServerProcess.PATIENCE.toSeconds());
        arguments.putAll(Map.of("code", code, "terminal", true));
        return settled(rig.client().call("execute", arguments));
    }

    private String type(String keys) {
        return settled(rig.call("job", "id", job, "action", "input", "input", keys));
    }

    private String settled(Answer first) {
        StringBuilder shown = new StringBuilder();
        for (Answer answer = first; ; answer = rig.call("job", "id", job, "until", "end")) {
            assertThat(answer.isError()).as(answer.text()).isFalse();
            job = answer.structured().path("job").asText();
            shown.append(answer.structured().path("stdout").asText());
            if (job.isEmpty()) {
                return shown + "[" + answer.structured().path("exit_code") + "]";
            }
            if (answer.text().contains("waits at its terminal")) {
                return shown.toString();
            }
        }
    }

    @Test
    void aPasswordIsNeitherEchoedNorLoggedAndTheShellKeepsItsState() throws IOException {
        String ask = "read -rsp 'Password: ' P </dev/tty; echo; echo ${#P} >&2";
        assertThat(start("cd /tmp; [ -t 0 -a -t 1 ] && stty size && tput colors; " + ask))
                .isEqualTo("40 120\n256\nPassword: ");
        assertThat(type("hunter2\n")).isEqualTo("7\n[0]");
        assertThat(start("sleep 0.3; " + ask, "stdin", "given before\n")).isEqualTo("Password:\n12\n[0]");
        assertThat(rig.out("echo $PWD $P $TERM; [ -t 1 ] || echo pipe")).isEqualTo("/tmp given before dumb\npipe");
        assertThat(new AuditReader(rig.state).last(100, AuditFilter.ALL).toString())
                .contains("terminal=true")
                .doesNotContain("hunter2", "given before");
    }

    @Test
    void aReplTakesCtrlCAndCtrlDAndGoesOnThroughAPause() {
        assertThat(start("python3 -q")).endsWith(">>> ");
        assertThat(type("n = 6; n * 7\n")).endsWith(">>> n = 6; n * 7\n42\n>>> ");
        type("input('stop me')\n");
        rig.ok("sandbox", "action", "pause");
        assertThat(type("\003"))
                .contains("KeyboardInterrupt")
                .doesNotContain("42")
                .endsWith(">>> ");
        assertThat(type("n\n")).endsWith(">>> n\n6\n>>> ");
        assertThat(type("")).endsWith("[0]");
        start("cat; sleep 600");
        assertThat(type("\003")).isEqualTo("^C[130]");
    }

    @Test
    void anInteractiveRebaseIsEditedInEitherEditor() {
        rig.out(
                "git init -q ~/r; cd ~/r; for i in 1 2 3; do echo $i >$i; git add .; git commit -qm \"commit $i\"; done");
        assertThat(start("git rebase -i HEAD~2"))
                .contains("GNU nano", "commit 2\n", "commit 3\n")
                .doesNotContain("\033");
        assertThat(type("\013\030"))
                .contains("commit 3\n", "Save modified buffer?")
                .doesNotContain("commit 2");
        assertThat(type("y\n"))
                .contains("Successfully rebased")
                .doesNotContain("GNU nano")
                .endsWith("[0]");
        start("GIT_EDITOR=vi git rebase -i --root");
        assertThat(type("jcwfixup\033")).containsPattern("(?m)^fixup .*commit 3$");
        assertThat(type(":wq\n")).endsWith("[0]");
        assertThat(rig.out("git log --format=%s; ls")).isEqualTo("commit 1\n1\n3");
    }

    @Test
    void pythonAndJavaScriptHaveOneToo() {
        assertThat(start("import getpass; getpass.getpass()[::-1]", "language", "python"))
                .isEqualTo("Password: ");
        assertThat(type("abc\n")).isEqualTo("'cba'\n[0]");
        assertThat(start(
                        "const lines = require('readline/promises').createInterface(process.stdin, process.stdout);"
                                + " const name = await lines.question('Name? '); lines.close(); [name, process.stdin.isTTY]",
                        "language",
                        "javascript"))
                .isEqualTo("Name? ");
        assertThat(type("Ada\n")).endsWith("[ 'Ada', true ]\n[0]");
    }

    @Test
    void aSecretIsRedactedHoweverItIsDrawn() {
        String shown = start("""
                S=%s
                for ((i = 0; i < ${#S}; i++)); do printf '\\e[3%%dm%%s' $((i %% 8)) "${S:i:1}"; done; echo
                printf '%%110s%%s\\n' wrapped: "$S"
                printf '%%110s%%s\\n%%s\\n' broken: "${S:0:10}" "${S:10}"
                printf '\\e[9G%%s\\r%%s\\n' "${S:8}" "${S:0:8}"
                printf '%%s\\rX\\n' "$S"
                """.formatted(SECRET));
        assertThat(shown.replaceAll(" +", " "))
                .isEqualTo("[redacted TOKEN]\n wrapped:[redacted TOKEN]\n broken:[redacted TOKEN]\n"
                        + "[redacted TOKEN]\nXredacted TOKEN]\n[0]");
    }

    @Test
    void aTimeOutEndsItAndLongOutputIsCutAndKept() {
        JsonNode result = rig.finish(rig.execute("sleep 600", "terminal", true, "timeout_seconds", 1))
                .structured();
        assertThat(result.path("timed_out").asBoolean()).isTrue();
        result = rig.ok("execute", "code", "seq 9000", "terminal", true);
        assertThat(result.path("stdout").asText()).startsWith("1\n2\n").endsWith("\n9000\n");
        assertThat(rig.out("seq 9000 | cmp - " + result.path("stdout_file").asText()))
                .isEmpty();
    }
}
