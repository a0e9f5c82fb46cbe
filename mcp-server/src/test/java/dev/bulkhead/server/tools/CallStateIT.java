package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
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
