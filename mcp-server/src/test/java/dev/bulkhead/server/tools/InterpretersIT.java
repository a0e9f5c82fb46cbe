package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class InterpretersIT extends SharedRig {
    @Test
    void whatOneCallDoesToItsInputTheNextDoesNotFind() {
        rig.out("import sys", "language", "python");
        for (String harm :
                List.of("sys.stdin.read()", "sys.stdin.close()", "sys.stdin.detach()", "sys.stdin.buffer.detach()")) {
            rig.out(harm, "language", "python");
            assertThat(rig.out("sys.stdin.read()", "language", "python"))
                    .as(harm)
                    .isEqualTo("''");
            assertThat(rig.out("sys.stdin.read(1)", "language", "python", "stdin", "ab"))
                    .isEqualTo("'a'");
        }
    }

    private Answer python(String code, Object... pairs) {
        return run("python", code, pairs);
    }

    private Answer node(String code, Object... pairs) {
        return run("javascript", code, pairs);
    }

    private Answer run(String language, String code, Object... pairs) {
        Map<String, Object> arguments = Rig.arguments(pairs);
        arguments.putAll(Map.of("language", language, "code", code));
        return rig.client().call("execute", arguments);
    }

    private static String out(Answer answer) {
        assertThat(answer.structured().path("exit_code").asInt(-1))
                .as(answer.text())
                .isZero();
        return answer.structured().path("stdout").asText().strip();
    }

    @Test
    void pythonKeepsVariablesShowsTheLastExpressionAndOnlyTheUsersFrames() {
        assertThat(out(python("import asyncio, os\nx = await asyncio.sleep(0, 20)\ndef f():\n    return 1 / 0")))
                .isEmpty();
        assertThat(out(python("os.system('echo child')\n{'x': x + 1, 'n': __name__}")))
                .isEqualTo("child\n{'x': 21, 'n': '__main__'}");
        JsonNode failed = python("y = 1\nf()").structured();
        assertThat(failed.path("exit_code").asInt()).isEqualTo(1);
        assertThat(failed.path("stderr").asText())
                .contains("\"<call 3>\", line 2", "return 1 / 0", "ZeroDivisionError")
                .doesNotContain("driver");
        assertThat(python("def (").structured().path("stderr").asText())
                .contains("SyntaxError")
                .doesNotContain("driver");
        assertThat(python("raise SystemExit(7)").structured().path("exit_code").asInt())
                .isEqualTo(7);
        assertThat(out(python("import sys; input(), sys.stdin.read(), y", "stdin", "a\nb")))
                .isEqualTo("('a', 'b', 1)");
        assertThat(out(python("sys.stdin.read(), os.getcwd()", "cwd", "/tmp"))).isEqualTo("('', '/tmp')");
        rig.ok("write_file", "path", "/tmp/fresh.py", "content", "value = 'new'");
        assertThat(out(python("import fresh; fresh.value"))).isEqualTo("'new'");
    }

    @Test
    void aPillowImageFromTheRealRegistryComesBackAsAnImage() throws Exception {
        assertThat(rig.finish(rig.call("install_package", "packages", "pillow")).text())
                .contains("pillow");
        Answer answer =
                python("from PIL import Image\ndisplay(Image.new('CMYK', (3, 2)))\nImage.new('RGB', (5, 4), 'red')");
        assertThat(answer.structured().path("images").asInt()).isEqualTo(2);
        assertThat(answer.json().at("/content/2/mimeType").asText()).isEqualTo("image/png");
        ByteBuffer png = ByteBuffer.wrap(
                Base64.getDecoder().decode(answer.json().at("/content/2/data").asText()));
        assertThat(List.of(png.getInt(16), png.getInt(20)))
                .as("width and height")
                .containsExactly(5, 4);
        assertThat(python("for _ in range(9): display(Image.new('L', (1, 1)))").text())
                .contains("Not all images are shown");
    }

    @Test
    void aTimeOutKeepsPythonsStateWhereItCanAndSaysSoWhereNot() {
        out(python("x = 1"));
        Answer interrupted = python("x = 2\nwhile True: pass", "timeout_seconds", 1);
        assertThat(interrupted.structured().path("timed_out").asBoolean()).isTrue();
        assertThat(interrupted.text()).contains("KeyboardInterrupt").doesNotContain("lost");
        assertThat(out(python("x"))).isEqualTo("2");
        Answer killed = python(
                "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: pass", "timeout_seconds", 2);
        assertThat(killed.text()).contains("its variables are lost");
        assertThat(python("x").text()).contains("NameError");
        rig.out("pkill python3; while pgrep python3 >/dev/null; do :; done");
        assertThat(python("1").text()).contains("had ended since the last call");
    }

    @Test
    void aBusyInterpreterIsNotWaitedForAndBackgroundCodeHasItsOwn() {
        rig.out("mkfifo $TMPDIR/started $TMPDIR/gate");
        CompletableFuture<Answer> slow = Rig.meanwhile(
                () -> python("x = 1; open('/var/tmp/started', 'w').close(); open('/var/tmp/gate').read()"));
        rig.out("cat $TMPDIR/started");
        assertThat(python("'x' in dir()").text()).contains("False", "was busy");
        rig.out("echo -n open >$TMPDIR/gate");
        assertThat(out(slow.join())).isEqualTo("'open'");
        String job = python("print(input().upper())", "background", true)
                .structured()
                .path("job")
                .asText();
        assertThat(out(python("x"))).isEqualTo("1");
        assertThat(out(rig.call("job", "id", job, "action", "input", "input", "quiet\n")))
                .isEqualTo("QUIET");
    }

    @Test
    void javascriptKeepsVariablesAwaitsImportsAndOnlyShowsTheUsersFrames() {
        assertThat(out(node(
                        "import { join } from 'path'; const x = await Promise.resolve(20); function f() { null.a }")))
                .isEmpty();
        assertThat(out(node("console.log(join('a', 'b')); ({ x: x + 1, os: require('os').platform() })")))
                .isEqualTo("a/b\n{ x: 21, os: 'linux' }");
        assertThat(out(node("const x = 5; setTimeout(() => console.log('late'), 200); x")))
                .isEqualTo("5\nlate");
        JsonNode failed = node("\nf()").structured();
        assertThat(failed.path("exit_code").asInt()).isEqualTo(1);
        assertThat(failed.path("stderr").asText())
                .contains("TypeError", "call-4:2")
                .doesNotContain("node:");
        assertThat(out(node("(await import('os')).EOL + 'import(x)'"))).isEqualTo("'\\nimport(x)'");
        assertThat(node("let let").text()).contains("SyntaxError", "exit code 1");
        assertThat(node("process.exit(7)").structured().path("exit_code").asInt())
                .isEqualTo(7);
        assertThat(out(node("require('fs').readFileSync(0, 'utf8') + x", "stdin", "in")))
                .isEqualTo("'in5'");
        assertThat(out(node(
                        "let all = ''; for await (const part of process.stdin) all += part; all", "stdin", "streamed")))
                .isEqualTo("'streamed'");
        out(
                node(
                        "require('http').createServer((q, r) => r.end('x=' + x)).listen(8000); setInterval(() => {}, 1000); void 0"));
        assertThat(rig.out("curl -s localhost:8000")).isEqualTo("x=5");
    }

    @Test
    void aTimeOutKeepsNodesStateInALoopAndInAWait() {
        out(node("var x = 1"));
        for (String stuck : List.of("x++; while (true) {}", "x++; await new Promise(() => {})")) {
            Answer answer = node(stuck, "timeout_seconds", 1);
            assertThat(answer.structured().path("timed_out").asBoolean()).isTrue();
            assertThat(answer.text()).doesNotContain("lost");
        }
        assertThat(out(node("x"))).isEqualTo("3");
        assertThat(out(rig.finish(node("setTimeout(() => console.log(typeof x), 1500); void 0", "background", true))))
                .isEqualTo("undefined");
    }
}
