package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.util.List;
import org.junit.jupiter.api.Test;

/** One case of each kind in a VM. ShellTest and PythonExtrasIT have the rest, where they are quicker. */
class CallStateIT extends SharedRig {
    @Override
    protected void configure() throws Exception {
        rig.env("TOKEN", "the-secret-value").policy("""
                        secrets: {TOKEN: {from-env: TOKEN, hosts: [api.test]}}
                        tools: {execute: {secrets: [TOKEN], egress: {allow: [api.test]}}}
                        """);
    }

    private Answer in(String language, String code) {
        return rig.finish(rig.execute(code, "language", language));
    }

    @Test
    void theShellsOptionsAliasesTrapsAndLimitsOutlastACallAndAPause() {
        rig.out("""
                shopt -s extglob
                f() { case $1 in +([0-9])) echo number;; *) echo other;; esac; }
                alias say=echo; trap 'echo caught' USR1; ulimit -n 99; declare -A map; set -o pipefail
                """);
        rig.ok("sandbox", "action", "pause");
        assertThat(rig.out("f 42; kill -USR1 $$; ulimit -n; map[k]=v; false | true; say $? ${!map[@]}"))
                .isEqualTo("number\ncaught\n99\n1 k");
    }

    @Test
    void bashStaysForTheNextCallWhichFindsOnlyWhatANewOneWould() {
        String first = rig.out("echo $$");
        rig.out("mkdir d; cd d; X=1; f() { echo f; }; set -o pipefail; getopts a o -a; false || :");
        assertThat(rig.execute("/bin/false").text()).isEqualTo("[exit code 1]");
        rig.out("rmdir ../d; mkdir ../d; touch ../d/new");
        assertThat(rig.out("echo $? $$ $X $(f) $OPTIND $OLDPWD *")).isEqualTo("0 " + first + " 1 f 1 /workspace new");
        assertThat(rig.execute("true\nnone", "cwd", "/tmp").text()).contains("line 2: none: command not found");
        assertThat(rig.out("echo $$ $PWD")).isEqualTo(first + " /tmp");

        rig.out("cd /usr && /bin/true");
        rig.out("cd /usr && /bin/true");
        assertThat(rig.out("echo $OLDPWD $PWD", "stdin", "")).isEqualTo("/usr /usr");

        String look = "echo \"$- [$!] $TOKEN\"; ulimit -Hn; trap -p EXIT; type -t read; head -1; echo /dev/fd/?; "
                + "grep flags /proc/self/fdinfo/1";
        String clean = rig.out(look);
        for (String code : List.of(
                "set -e",
                "exec 9</etc/passwd",
                "exec </etc/passwd",
                "exec >/dev/null 2>&1",
                "trap 'echo bye' EXIT",
                "enable -n read",
                "ulimit -n 100",
                "readonly TOKEN=other",
                "true & wait",
                "perl -MFcntl -e 'fcntl STDOUT, F_SETFL, O_NONBLOCK'",
                "echo con'tinue' >/var/tmp/c; . /var/tmp/c",
                "echo br'eak' >/var/tmp/c; . /var/tmp/c")) {
            rig.out("ulimit -Sn hard");
            rig.out(code);
            assertThat(rig.out(look)).as(code).isEqualTo(clean);
        }
        assertThat(rig.out("break 2>/dev/null; echo on")).isEqualTo("on");
        rig.out("setsid -f sh -c 'while :; do echo old; sleep 0.01; done'");
        assertThat(rig.out("sleep 0.2; pkill -x sh")).isEmpty();
    }

    @Test
    void aWaitingBashThatIsKilledOrStoppedCostsTheNextCallNothing() {
        for (String signal : List.of("KILL", "STOP")) {
            String waiting = rig.out("N=$((N + 1)); echo $$");
            rig.out("kill -%s %s".formatted(signal, waiting), "stdin", "");
            assertThat(rig.out("echo $N >>counts; echo $$")).isNotEqualTo(waiting);
        }
        assertThat(rig.out("cat counts")).isEqualTo("1\n2");
    }

    @Test
    void anInterpreterWhoseFolderIsGoneRunsInNoOtherBeforeItHasSaidSo() {
        rig.out("touch keep; mkdir js py");
        in("javascript", "process.chdir('js'); require('fs').rmdirSync('/workspace/js')");
        assertThat(in("javascript", "try { require('fs').rmSync('keep') } catch {}; 1 + 1")
                        .text())
                .contains("2\n", "/workspace/js is gone", "starts in /workspace");
        assertThat(in("javascript", "process.cwd()").text())
                .contains("'/workspace'")
                .doesNotContain("gone");

        in("python", "import os; os.chdir('py')");
        rig.out("rmdir py; mkdir py; touch py/new");
        assertThat(in("python", "os.listdir()").text()).contains("['new']").doesNotContain("gone");
        rig.out("rm -r py");
        assertThat(in("python", "os.remove('keep')").text()).contains("[exit code 1]", "/workspace/py is gone");
        assertThat(in("python", "%matplotlib inline\n!ls")
                        .structured()
                        .path("stdout")
                        .asText())
                .isEqualTo("keep\n");
    }

    @Test
    void aSpawnedWorkerFindsAFunctionOfTheCall() {
        assertThat(rig.out("""
                        import multiprocessing
                        def square(n): return n * n
                        if __name__ == "__main__":
                            with multiprocessing.get_context("spawn").Pool(1) as pool:
                                print(pool.map(square, [2, 3]))
                        """, "language", "python")).isEqualTo("[4, 9]");
    }

    @Test
    void aProgressBarShowsItsLastStateAndItsFileHasEveryByteButNoSecret() {
        JsonNode result = rig.execute("""
                        printf '\\rstep %s of a rather long progress bar' {1..1500}
                        printf '\\r%s' the-secret-value; printf '\\rwarning\\n'
                        printf '\\rstep %s of a rather long progress bar' {1501..3000}
                        """).structured();
        assertThat(result.path("stdout").asText()).isEqualTo("warning\nstep 3000 of a rather long progress bar");
        String file = result.path("stdout_file").asText();
        assertThat(result.path("notes").toString()).contains("progress bar", file);
        assertThat(rig.out("tr -cd '\\r' <%1$s | wc -c; grep -c the-secret %1$s || true".formatted(file)))
                .isEqualTo("3002\n0");
    }
}
